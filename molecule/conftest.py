"""Each test gets its own freshly booted copy of a guest that Molecule has converged."""

import os
from pathlib import Path

import pytest
import yaml

from tests.role.guest import Guest
from tests.role.playbook import Run
from tests.support.host import TOP

SCENARIO = Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"])
SUITES = list(yaml.safe_load((SCENARIO / "inventory/hosts.yml").read_text())["guests"]["hosts"])


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(suite): the versions of Python and systemd make no difference here")


def pytest_generate_tests(metafunc):
    only_on = metafunc.definition.get_closest_marker("only_on")
    metafunc.parametrize("suite", only_on.args if only_on else SUITES)


@pytest.fixture
def disk(suite, worker_id):
    """The guest, not yet booted."""
    guest = Guest(f"{suite}.{worker_id}")
    guest.testhost("clone")
    yield guest
    guest.testhost("destroy")


@pytest.fixture
def guest(disk):
    disk.boot()
    return disk


@pytest.fixture
def role(disk, tmp_path):
    """Runs the role on the guest with the scenario's variables, and any others given without their prefix."""

    def role(*options, **settings):
        variables = {f"spot_watcher_{key}": value for key, value in settings.items()}
        inventory = tmp_path / "hosts.yml"
        inventory.write_text(yaml.safe_dump({"guests": {"hosts": {disk.name: variables}}}))
        sources = (TOP / "molecule/shared/inventory", SCENARIO / "inventory", inventory)
        inventories = [f"--inventory={source}" for source in sources]
        return Run(*inventories, "--limit", disk.name, *options, TOP / "molecule/shared/converge.yml")

    return role


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and "disk" in item.funcargs:
        command = ["journalctl", "--no-pager", "--no-hostname", "--output=short-precise", "--lines=70"]
        report.sections.append(("journal", item.funcargs["disk"].testhost("exec", *command, check=False)))
    return report
