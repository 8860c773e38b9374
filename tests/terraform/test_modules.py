"""Formatting, validation, lint, the READMEs, and each module's own `terraform test`."""

import json
import subprocess

import pytest

from tests.support.aws_cli import first_request
from tests.terraform.harness import EXAMPLES, HERE, MODULES, REGISTRIES, TOP, Workspace


def test_files_are_formatted(tmp_path):
    Workspace(tmp_path).run("fmt", "-check", "-diff", "-recursive", tmp_path / "terraform", HERE)


def test_tflint_finds_nothing():
    rules = [
        f"--enable-rule=terraform_{rule}"
        for rule in ("documented_outputs", "documented_variables", "naming_convention")
    ]
    result = subprocess.run(["tflint", "--recursive", *rules], cwd=TOP / "terraform", capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("module", MODULES)
def test_readme_tables_match_the_code(module):
    command = ["terraform-docs", "--config=tools/terraform-docs.yml", "--output-check", f"terraform/modules/{module}"]
    result = subprocess.run(command, cwd=TOP, capture_output=True, text=True)
    assert result.returncode == 0, f"{result.stderr}Run `make docs`."


@pytest.mark.parametrize("program", REGISTRIES)
def test_every_module_and_example_validates_with_no_warning(tmp_path, program):
    workspace = Workspace(tmp_path, program=program)
    workspace.write(module={name: {"source": f"../terraform/examples/{name}"} for name in EXAMPLES})
    listed = workspace.run("init")
    assert [name for name in MODULES if f"terraform/modules/{name}\n" not in listed] == []
    assert workspace.json("validate")["diagnostics"] == []


@pytest.mark.parametrize("program", REGISTRIES)
@pytest.mark.parametrize("module", MODULES)
def test_module_passes_its_mocked_tests(tmp_path, module, program):
    workspace = Workspace(tmp_path, root=f"terraform/modules/{module}", program=program)
    workspace.run("init")
    assert "... pass" in workspace.run("test")


@pytest.mark.xdist_group("terraform_account")
def test_the_aws_cli_starts_the_drills_experiment_with_the_command_in_the_output(applied):
    program, *words = applied.outputs["autoscaling"]["drill_command"].split()
    template = applied.resources["module.autoscaling.module.drill.aws_fis_experiment_template.this"]
    request = first_request(words)
    assert (program, request.method, request.path) == ("aws", "POST", "/experiments")
    assert json.loads(request.body)["experimentTemplateId"] == template["id"]
    assert "/eu-west-1/fis/" in request.headers["Authorization"]
