"""What is shipped, and whether Ansible's own checks accept it."""

import os
import sysconfig
import tarfile

import pytest
import yaml

from tests.support.host import TOP

pytestmark = pytest.mark.xdist_group("packaging")
# These first download tools of their own. `make sanity` runs them too.
NEED_THE_INTERNET = (
    *("ansible-doc", "changelog", "import", "pep8", "pylint"),
    *("runtime-metadata", "validate-modules", "yamllint"),
)


def test_the_tarball_holds_the_product_and_no_litter(tarball):
    with tarfile.open(tarball) as archive:
        files = [member.name for member in archive if not member.isdir()]
    assert [name for name in files if "litter" in name or "/." in f"/{name}"] == []
    folders = {name.split("/")[0] for name in files if "/" in name}
    assert folders == {"changelogs", "docs", "meta", "playbooks", "plugins", "roles", "terraform"}
    assert {"README.md", "LICENSE", "CHANGELOG.rst", "terraform/modules/events/main.tf"} <= set(files)
    assert tarball.stat().st_size < 1_000_000


def test_galaxy_importer_accepts_the_tarball(tarball, run, tmp_path):
    programs = TOP / ".tools/galaxy-importer/bin"
    config = tmp_path / "galaxy-importer.cfg"
    config.write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")  # `make lint` runs a stricter profile.
    environment = {**os.environ, "PATH": f"{programs}:{os.environ['PATH']}", "GALAXY_IMPORTER_CONFIG": str(config)}
    output = run(programs / "python", "-m", "galaxy_importer.main", tarball, cwd=tmp_path, env=environment)
    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if line.startswith(("WARNING", "ERROR"))] == []


def test_the_sanity_checks_that_run_offline_pass(tarball, run, tmp_path):
    run("ansible-galaxy", "collection", "install", "--force", "--collections-path", tmp_path, tarball)
    skips = [f"--skip-test={name}" for name in NEED_THE_INTERNET]
    installed = tmp_path / "ansible_collections/spotdrain/ec2"
    python = f"--python={sysconfig.get_python_version()}"
    # It keeps an environment under HOME, which would link to the Python of whichever checkout ran first.
    environment = {**os.environ, "HOME": str(tmp_path)}
    output = run("ansible-test", "sanity", "--local", python, "--color=no", *skips, cwd=installed, env=environment)
    assert output.count("Running sanity test") >= 15


def test_the_changelog_is_valid_and_has_this_version(run):
    run("antsibull-changelog", "lint", cwd=TOP)
    run("antsibull-changelog", "lint-changelog-yaml", "changelogs/changelog.yaml", cwd=TOP)
    version = yaml.safe_load((TOP / "galaxy.yml").read_text())["version"]
    assert f"v{version}" in (TOP / "CHANGELOG.rst").read_text()
