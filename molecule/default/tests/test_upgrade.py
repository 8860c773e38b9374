"""A host as the role of release 1.0.0 left it, taken up to this release by today's role."""

import base64

import pytest

from tests.role.guest import DRAIN, UNDO
from tests.support.host import TOP, released_program

RELEASED = TOP / "tests/released/host"


@pytest.fixture
def old(disk, tmp_path):
    disk.testhost("boot", "--no-init")
    for path in filter(lambda path: path.is_file(), RELEASED.rglob("*")):
        disk.write(f"/{path.relative_to(RELEASED)}", path.read_text())
    program = base64.b64encode(released_program(tmp_path / "old", "/usr/bin/python3").read_bytes()).decode()
    disk.testhost("exec", "sh", "-c", f"echo {program} | base64 --decode > /usr/local/bin/spot-watcher")
    disk.testhost("stop")
    disk.boot()
    assert "phase" not in disk.ask("status")
    return disk


@pytest.mark.only_on("bullseye")
def test_an_upgrade_in_mid_drain_loses_no_hook_no_report_and_no_undo(old, role):
    assert old.ask("drill")["ok"]
    old.sh("rm /var/log/trace")
    assert old.restart_in_mid_drain(role).changes(old.name)
    assert old.ask("status")["phase"] == "drained"
    assert (set(old.outcomes().values()), old.trace()) == ({"ok"}, DRAIN)
    assert len(old.sh("ls /var/lib/spot-watcher/reports").split()) == 2

    # The host is stopped and started again, as in a warm pool.
    # Then the new units hold a power-off, with no notice, for a new drain.
    old.testhost("stop")
    old.boot()
    assert (old.trace(), old.unit("app")) == ([*DRAIN, "db stopped", *UNDO], "active")
    old.sh("rm /var/log/trace")
    old.testhost("stop")
    old.boot()
    assert old.trace() == [*DRAIN, "db stopped", *UNDO]
