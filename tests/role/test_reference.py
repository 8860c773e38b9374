"""The argument specs, the role's defaults and the watcher's own say the same."""

import yaml

from plugins.plugin_utils._watcher.config.settings import READERS, parse
from tests.support.host import TOP
from tools.generated_docs import role_options

DEFAULTS = yaml.safe_load((TOP / "roles/spot_watcher/defaults/main.yml").read_text())
SETTINGS = {"hooks", *READERS} - {"run_dir"}


def test_the_specs_give_the_roles_defaults():
    assert {name: option.get("default") for name, option in role_options().items()} == DEFAULTS


def test_the_roles_defaults_are_the_watchers_own():
    assert parse({key: DEFAULTS[f"spot_watcher_{key}"] for key in SETTINGS}) == parse({})


def test_every_setting_of_the_watcher_comes_from_the_variable_of_its_name():
    passed = yaml.safe_load((TOP / "roles/spot_watcher/vars/main.yml").read_text())["__spot_watcher_config"]
    assert passed == {key: f"{{{{ spot_watcher_{key} }}}}" for key in SETTINGS - {"state_dir"}}
