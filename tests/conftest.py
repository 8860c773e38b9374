import os

import pytest

from tests.support.host import OLDEST_PYTHON, Host, build_program


def pytest_addoption(parser):
    parser.addoption("--watcher-python", default=OLDEST_PYTHON, help="the path of the Python that runs the watcher")


def pytest_configure():
    if not os.environ.get("SPOTDRAIN_ISOLATED"):
        raise pytest.UsageError("run `tools/isolated pytest`, which keeps tests away from real metadata and AWS")


@pytest.fixture(scope="session")
def leave_out():
    """Skip a test that this machine cannot run. In CI that is a failure."""

    def leave_out(reason):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Left out: {reason}")

    return leave_out


@pytest.fixture(scope="session")
def program(tmp_path_factory, pytestconfig):
    """The zipapp, by default on the oldest Python that it supports."""
    return build_program(tmp_path_factory.mktemp("bin") / "spot-watcher", pytestconfig.getoption("watcher_python"))


@pytest.fixture
def host(program, tmp_path):
    with Host(program, tmp_path) as host:
        yield host
        print(host.log)
    assert "Traceback" not in host.log
