"""The manual's YAML, HCL and other code is valid. Ansible and Terraform each start once, for all of theirs."""

import ast
import json
import re
import subprocess

import pytest
import yaml

from plugins.modules import spot_hooks
from plugins.plugin_utils._watcher import values
from plugins.plugin_utils._watcher.config import settings
from tests.docs.manual import PAGES, examples
from tests.support.ansible import ansible_playbook
from tests.terraform.harness import Workspace
from tools.generated_docs import role_options

YAML, HCL = examples("yaml"), examples("hcl")
# Consul's and Nomad's ACL policies are HCL too. tests/cookbook gives the real programs the same rules.
TERRAFORM = {key: text for key, text in HCL.items() if re.match("module|resource|output", text)}
REPOSITORY = "git::https://example.com/spotdrain.git/"
# What an example may refer to without declaring it: the reader's own resources, and the modules of earlier steps.
STUBS = {
    "var.image_id": 'variable "image_id" { default = "ami-12c6146b" }',
    "var.slack_webhook_url": 'variable "slack_webhook_url" { default = "https://hooks.slack.com/services/x" }',
    "aws_iam_role.web": 'resource "aws_iam_role" "web" { assume_role_policy = "{}" }',
    "aws_iam_instance_profile.web": 'resource "aws_iam_instance_profile" "web" {}',
    "aws_lb_target_group.web": 'resource "aws_lb_target_group" "web" {}',
    "aws_sqs_queue.work": 'resource "aws_sqs_queue" "work" {}',
    "aws_autoscaling_group.web": 'resource "aws_autoscaling_group" "web" {\n'
    'min_size = 1\nmax_size = 1\nlaunch_configuration = "web"\n}',
    "aws_lambda_function.react": 'resource "aws_lambda_function" "react" {\n'
    'function_name = "react"\nrole = "arn:aws:iam::123456789012:role/react"\nfilename = "react.zip"\n}',
    "module.watcher": f'module "watcher" {{\nsource = "{REPOSITORY}/terraform/modules/bootstrap"\nhooks = []\n}}',
    "module.spot_events": f'module "spot_events" {{ source = "{REPOSITORY}/terraform/modules/events" }}',
    "module.spot_access": f'module "spot_access" {{ source = "{REPOSITORY}/terraform/modules/instance-access" }}',
}


def each(named):
    return pytest.mark.parametrize("text", named.values(), ids=named)


def assert_valid(given):
    assert len(settings.parse(given).hooks) == len(values.items(given.get("hooks")))


def mappings(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from mappings(child)


def test_every_block_is_in_a_language_that_is_tested_or_is_only_shown():
    used = {word for page in PAGES for word in re.findall(r"(?ms)^ *```(\w*)\n.*?^ *```", page.read_text())}
    assert used == {"yaml", "hcl", "sh", "console", "ini", "json", "python", "text", "mermaid"}


@each(YAML)
def test_the_watcher_accepts_the_plans_in_yaml(text):
    document = yaml.load(text, yaml.BaseLoader)
    if isinstance(document, dict):
        assert all(key.startswith("spot_watcher_") for key in document)
    for mapping in mappings(document):
        variables = {key: value for key, value in mapping.items() if key.startswith("spot_watcher_")}
        for key, value in variables.items():
            assert value in role_options()[key].get("choices", [value])
        given = {key.removeprefix("spot_watcher_"): value for key, value in variables.items()}
        assert_valid({key: value for key, value in given.items() if key in ("hooks", *settings.READERS)})
        if task := mapping.get("spotdrain.ec2.spot_hooks"):
            assert set(task) <= set(yaml.safe_load(spot_hooks.DOCUMENTATION)["options"])
            assert_valid({"hooks": task["hooks"]})


def test_ansible_accepts_the_yaml_and_the_inventory(tmp_path):
    """tests/modules/plays/test_documentation.py also runs the tasks that call the status modules."""
    plays = []
    for key, text in YAML.items():
        path = tmp_path / f"{key}.yml"
        path.write_text(text)
        document = yaml.load(text, yaml.BaseLoader)
        if isinstance(document, dict):
            plays.append({"hosts": "spot", "vars_files": [str(path)]})
        elif "hosts" in document[0]:
            plays.append({"import_playbook": str(path)})
        else:
            plays.append({"hosts": "spot", "tasks": [{"import_tasks": str(path)}]})
    (tmp_path / "all.yml").write_text(json.dumps(plays))
    (tmp_path / "inventory").write_text("".join(examples("ini").values()))
    result = ansible_playbook("--syntax-check", "--inventory", tmp_path / "inventory", tmp_path / "all.yml")
    assert result.returncode == 0 and "WARNING" not in result.stdout, result.stdout


@each({key: text for key, text in TERRAFORM.items() if "modules/bootstrap" in text})
def test_the_watcher_accepts_the_plans_in_hcl(text):
    """`terraform validate` does not run the module's validator. With `:` for `=`, these literals are YAML."""
    found = dict(re.findall(r"(?ms)^  (hooks|settings) += (\[\n.*?^  \]|[^\n]+)", text))
    given = {key: yaml.safe_load(value.replace(" = ", ": ").replace("$${", "${")) for key, value in found.items()}
    assert_valid({"hooks": given["hooks"], **given.get("settings", {})})


def test_terraform_accepts_the_hcl(tmp_path):
    workspace = Workspace(tmp_path)
    (workspace.root / "app.sh").touch()
    for key, text in TERRAFORM.items():
        declared = {".".join(re.findall(r"\w+", line)[-2:]) for line in re.findall(r"(?m)^\w.*", text)}
        stubs = [stub for address, stub in STUBS.items() if address in text and address not in declared]
        (workspace.root / key).mkdir()
        (workspace.root / key / "main.tf").write_text("\n".join([text, *stubs]).replace(REPOSITORY, "../.."))
    workspace.write(module={key: {"source": f"./{key}"} for key in TERRAFORM})
    workspace.run("init")
    assert "Warning" not in workspace.run("validate")

    (tmp_path / "all.tf").write_text("\n".join(HCL.values()))
    workspace.run("fmt", "-check", "-diff", tmp_path / "all.tf")


def test_the_shell_python_and_json_parse():
    subprocess.run(["sh", "-n"], input="".join(examples("sh").values()), text=True, check=True)
    assert all(map(ast.parse, examples("python").values()))
    assert all(map(json.loads, examples("json").values()))
