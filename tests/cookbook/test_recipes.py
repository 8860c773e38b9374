import re

import pytest

from plugins.plugin_utils._watcher.cli.check import Check
from plugins.plugin_utils._watcher.config.settings import parse
from tests.cookbook.support import COOKBOOK, NAMES, ONE_WORKER, output, rendered

pytestmark = ONE_WORKER


@pytest.mark.parametrize("name", NAMES)
def test_the_watcher_accepts_the_recipe_and_sh_can_read_it(name):
    config = parse(rendered()[name])
    assert config.hooks
    for hook in config.hooks:
        for script in filter(None, (hook.raw.get("shell"), hook.raw.get("undo"))):
            output("sh", "-n", "-c", script)


@pytest.mark.parametrize("name", NAMES)
def test_the_recipe_fits_in_a_spot_window(name):
    check = Check(parse(rendered()[name]))
    check._plan("terminate")
    assert check.findings == []


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"training"}))
def test_a_recipe_that_takes_the_host_out_of_service_has_an_undo(name):
    assert any(hook.undo or hook.kind == "target_group" for hook in parse(rendered()[name]).hooks)


def test_the_oldest_ansible_renders_the_same_plans():
    def plans(configs):
        # It leaves a number that came through a template as text, and the watcher takes either.
        return {
            name: [(hook.raw.get("shell"), hook.raw.get("undo"), hook.setting, hook.reserve) for hook in config.hooks]
            for name, config in zip(configs, map(parse, configs.values()))
        }

    assert plans(rendered(".tools/oldest-core")) == plans(rendered())


def test_the_cookbook_links_to_every_recipe():
    linked = re.findall(r"\(cookbook/([\w-]+)\.yml\)", COOKBOOK.with_suffix(".md").read_text())
    assert sorted(set(linked)) == NAMES
