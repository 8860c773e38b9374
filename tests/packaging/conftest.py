import subprocess
from pathlib import Path

import pytest

from tests.support.host import TOP

# What tools leave in a checkout that has been worked in.
LITTER = """
    .venv/bin/litter  .tools/litter  .ansible/litter  dist/litter  litter.tar.gz  plugins/modules/__pycache__/litter.pyc
    terraform/litter/.terraform/providers  terraform/litter/.terraform.lock.hcl  terraform/litter/terraform.tfvars
    terraform/litter/terraform.tfstate  terraform/litter/terraform.tfstate.backup  plugins/.mypy_cache/litter
""".split()  # noqa: SIM905


@pytest.fixture(scope="session")
def run():
    def run(*command, **options):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def repository(tmp_path_factory, run):
    """A git repository of the work tree as it is now, committed or not."""
    path = tmp_path_factory.mktemp("git") / "spotdrain.git"
    run("git", "init", "--bare", path)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run(*git, "--git-dir", path, "--work-tree", TOP, "add", "--all", cwd=TOP)
    run(*git, "--git-dir", path, "--work-tree", TOP, "commit", "--no-verify", "--message", "Snapshot", cwd=TOP)
    return path


@pytest.fixture(scope="session")
def tarball(tmp_path_factory, run, repository):
    folder = tmp_path_factory.mktemp("build")
    run("git", "clone", repository, folder / "checkout")
    for name in LITTER:
        path = Path(folder, "checkout", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    run("ansible-galaxy", "collection", "build", "--output-path", folder, cwd=folder / "checkout")
    return next(folder.glob("spotdrain-ec2-*.tar.gz"))
