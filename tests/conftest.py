import os

import pytest


def pytest_configure():
    if not os.environ.get("SPOTDRAIN_ISOLATED"):
        raise pytest.UsageError("run `tools/isolated pytest`, which keeps tests away from real metadata and AWS")


@pytest.fixture(scope="session")
def leave_out():
    """Skip a test that this machine cannot run. In CI that is a failure."""

    def leave_out(reason):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Left out: {reason}")

    return leave_out
