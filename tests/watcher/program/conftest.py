import os

import pytest

from tests.support.webhook import Webhook


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture
def root(leave_out):
    if os.geteuid() != 0:
        leave_out("tests that switch users or mount file systems need root")
