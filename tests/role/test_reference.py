"""The argument specs, the defaults, the watcher's own defaults and docs/role.md say the same."""

import re

import yaml

from plugins.plugin_utils._watcher.config.settings import READERS, parse
from tests.support.host import TOP
from tools import role_docs

DEFAULTS = yaml.safe_load((TOP / "roles/spot_watcher/defaults/main.yml").read_text())
SETTINGS = {"hooks", *READERS} - {"run_dir"}


def test_the_page_is_up_to_date():
    assert (TOP / "docs/role.md").read_text() == role_docs.page(), "run `make role-docs`"


def test_the_specs_give_the_roles_defaults():
    assert {name: option.get("default") for name, option in role_docs.options().items()} == DEFAULTS


def test_the_roles_defaults_are_the_watchers_own():
    assert parse({key: DEFAULTS[f"spot_watcher_{key}"] for key in SETTINGS}) == parse({})


def test_every_setting_of_the_watcher_comes_from_the_variable_of_its_name():
    passed = yaml.safe_load((TOP / "roles/spot_watcher/vars/main.yml").read_text())["__spot_watcher_config"]
    assert passed == {key: f"{{{{ spot_watcher_{key} }}}}" for key in SETTINGS - {"state_dir"}}


def test_the_pages_examples_are_valid_plans():
    play, variables = (
        yaml.safe_load(text.replace("!unsafe ", "")) for text in re.findall(r"(?s)```yaml\n(.*?)```", role_docs.page())
    )
    assert parse({"hooks": play[0]["roles"][0]["spot_watcher_hooks"]}).units == ["app.service"]
    assert parse({"hooks": variables["spot_watcher_hooks"]}).hooks[0].kind == "shell"
