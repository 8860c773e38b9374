"""Each command in the manual is given to its own program, or to that program's parser."""

import re
import shutil
import subprocess

import pytest

from plugins.module_utils._spot import layout
from plugins.plugin_utils._watcher.cli import main
from tests.docs.manual import PAGES, commands, examples, name, uses
from tests.support.aws_cli import first_request
from tests.support.host import TOP


def each_use(program):
    return pytest.mark.parametrize("words", uses(program), ids=" ".join)


def test_no_program_is_left_without_a_test():
    """tests/packaging runs the commands of ansible-galaxy."""
    programs = {words[0] for page in PAGES for words in commands(page)}
    ours = {"spot-watcher", "ansible-playbook", "make"}
    assert programs == ours | {"ansible-galaxy", "aws", "export", "journalctl", "terraform"}


@each_use("spot-watcher")
def test_spot_watcher(words):
    assert main.parser().parse_args(words).command == words[0]


@each_use("ansible-playbook")
def test_our_playbooks_and_their_variables_exist(words):
    line = " ".join(words)
    option = r"(?:-i|--limit|-e) \S+"
    playbook = re.fullmatch(rf"(?:{option} )*(\w+\.yml|spotdrain\.ec2\.\w+)(?: {option})*", line)[1]
    if not playbook.endswith(".yml"):
        source = (TOP / f"playbooks/{playbook.rpartition('.')[2]}.yml").read_text()
        assert all(re.search(rf"\b{variable}\b", source) for variable in re.findall(r"-e (\w+)=", line))


@each_use("make")
def test_make_has_the_target(words):
    makefiles = "".join(path.read_text() for path in [TOP / "Makefile", *TOP.glob("tools/make/*.mk")])
    assert re.search(rf"(?m)^{words[0]}:", makefiles)


@each_use("aws")
def test_the_aws_cli_sends_a_request_to_the_service(words):
    assert f"/{words[0]}/aws4_request" in first_request(words).headers["Authorization"]


@each_use("journalctl")
def test_journalctl_accepts_the_options_and_the_unit_is_ours(words, leave_out):
    if not shutil.which("journalctl"):
        leave_out("journalctl is not installed")
    subprocess.run(["journalctl", *words, "--version"], check=True)  # It reads the options in order, and stops there.
    assert f"{words[-1]}.service" in (*layout.WATCHER_UNITS, *layout.UPDATE_UNITS)


def test_terraform_runs_its_commands_and_the_outputs_are_declared(tmp_path):
    """The configuration here has only the names of the real outputs. tests/terraform applies the real ones."""
    sources = [*examples("hcl").values(), (TOP / "terraform/examples/autoscaling/outputs.tf").read_text()]
    outputs = set(re.findall(r'output "(\w+)"', "".join(sources)))
    (tmp_path / "main.tf").write_text("".join(f'output "{output}" {{ value = "x" }}\n' for output in outputs))
    substituted = re.findall(r"\$\(terraform (.+?)\)", "".join(examples("sh").values()))
    for words in [["apply", "-auto-approve"], *uses("terraform"), *map(str.split, substituted)]:
        subprocess.run(["terraform", *words], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize("page", sorted(TOP.glob("terraform/examples/*/README.md")), ids=name)
def test_an_example_reads_what_its_readme_exports(page):
    source = "".join(path.read_text() for path in page.parent.glob("*.tf"))
    known = {"AWS_REGION", *(f"TF_VAR_{variable}" for variable in re.findall(r'variable "(\w+)"', source))}
    assert {words[1].partition("=")[0] for words in commands(page) if words[0] == "export"} <= known
