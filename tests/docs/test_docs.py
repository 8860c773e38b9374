"""The manual's links lead somewhere, and its tables match the code."""

import json
import re

import pytest
import yaml

from plugins.plugin_utils._watcher.actions.registry import ACTIONS, WORKLOADS, action_class
from plugins.plugin_utils._watcher.cli import main
from plugins.plugin_utils._watcher.config import hooks, settings
from plugins.plugin_utils._watcher.core import planner
from plugins.plugin_utils._watcher.core.machine import Phase
from plugins.plugin_utils._watcher.daemon.health import Health
from plugins.plugin_utils._watcher.errors import ConfigError
from plugins.plugin_utils._watcher.events import EVENTS
from tests.docs.manual import DOCS, PAGES, blocks, name, section, table
from tests.support.host import TOP
from tests.support.world import World
from tools import generated_docs


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_contents_list_every_page():
    listed = {DOCS / path for path in re.findall(r"\]\((.+?)\)", (DOCS / "README.md").read_text())}
    assert listed == set(DOCS.rglob("*.md")) - {DOCS / "README.md"}


def test_the_readmes_lost_work_is_that_of_the_proofs():
    proofs = (DOCS / "proofs.md").read_text()
    rows = re.findall(r"(?m)^\| (\w+).*? \| (\d+) lost \| (\d+) lost \| (\d+) lost", PAGES[0].read_text())
    assert rows
    for workload, *lost in rows:
        assert re.findall(r"(\d+) / \d+", re.search(rf"(?m)^\| {workload}.*", proofs)[0]) == lost


def test_the_worked_example_of_limits_is_what_the_planner_gives():
    (example,) = blocks(DOCS / "explanation/timing.md", "yaml")
    plan = settings.parse({"hooks": yaml.safe_load(example)["spot_watcher_hooks"]}).hooks
    slots = planner.worst_case(planner.Plan(plan, [hook.name for hook in plan], 115), 120, 115)
    shown = {hook: row[-1] for hook, row in table("explanation/timing.md", "A hook's limit").items()}
    assert shown == {slot.name: f"{slot.limit:g} s" for slot in slots}


def test_config_keys_and_defaults():
    rows = table("reference/config.md", "Settings")
    assert set(rows) == {"hooks", "format", *settings.READERS}
    for key, default in settings.Config._field_defaults.items():
        if default:
            assert rows[key][0] == f"`{default}`"


def test_commands_and_options():
    (commands,) = (action.choices for action in main.parser()._actions if action.dest == "command")
    rows = table("reference/command-line.md", "Commands")
    assert set(rows) == set(commands)
    for command, parser in commands.items():
        options = set(parser._option_string_actions) - {"-h", "--help", "--config", "--json"}
        assert set(re.findall("`(.+?)`", rows[command][0])) == options


def test_the_code_of_every_finding():
    source = "".join(path.read_text() for path in (TOP / "plugins/plugin_utils/_watcher").rglob("*.py"))
    listed = set(table("reference/command-line.md", "Codes"))
    assert set(re.findall(r'Finding\(\s*"(\w+)"', source)) <= listed
    assert all(f'"{code}"' in source for code in listed)


def page_of(action):
    return "reference/workload-actions.md" if action in WORKLOADS else "reference/actions.md"


def test_hook_keys_and_events():
    assert set(table("reference/hooks.md", "Keys of a hook")) == set(hooks.KEYS) - set(ACTIONS)
    assert set(table("reference/hooks.md", "Events")) == set(EVENTS)
    assert all(section(page_of(action), action) for action in ACTIONS)


@pytest.mark.parametrize(
    "action", ["systemd", "signal", "http", "wait_for", "target_group", *sorted({*WORKLOADS} - {"ecs"})]
)
def test_action_keys(action):
    with pytest.raises(ConfigError) as error:
        action_class(action)({"?": 1}, None)
    assert set(table(page_of(action), action)) == set(str(error.value).partition("choose from: ")[2].split(", "))


def test_files_and_metrics():
    with World("a") as world:
        world.announce("terminate", then=5)
        notice = json.loads((world.folder / "notice.json").read_text())
        engine = world.engine
        report, metrics = world.reports[-1], Health(engine.state, engine.poller, engine.tally).metrics()
    assert json.loads(blocks(DOCS / "reference/files.md", "json")[0]).keys() == notice.keys()
    assert set(table("reference/files.md", "Reports")) == report.keys() - notice.keys()
    assert set(table("reference/files.md", "Hooks in a report")) == {*report["hooks"][0], "reserve_needed"}
    assert set(table("reference/health.md", "Metrics")) == set(re.findall(r"# TYPE spot_watcher_(\w+)", metrics))


def test_every_generated_part_is_in_the_manual_and_up_to_date():
    pages = generated_docs.pages()
    assert {part[2] for text in pages.values() for part in generated_docs.PART.finditer(text)} == set(
        generated_docs.parts()
    )
    for page, text in pages.items():
        assert page.read_text() == text, "run `make docs`"


def test_the_phases_are_the_machines():
    assert set(table("explanation/how-it-works.md", "Phases")) == {phase.value for phase in Phase}
