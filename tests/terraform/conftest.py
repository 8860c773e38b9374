import shutil

import pytest

from tests.support.aws_proxy import AwsProxy
from tests.terraform.harness import HERE, Workspace, moto
from tests.terraform.mock_aws import MockAws


class Account(MockAws):
    """account/main.tf, applied to moto. Tests that use it are in the xdist group terraform_account."""

    def __init__(self, folder, endpoint):
        super().__init__(endpoint)
        self.workspace = Workspace(folder, endpoint=endpoint, own_providers=True)
        shutil.copy(HERE / "account/main.tf", self.workspace.root)
        self.workspace.run("init")
        self.transcript = self.workspace.run("apply", "-auto-approve", "-parallelism=40")
        self.outputs, self.resources = self.workspace.state()


@pytest.fixture(scope="session")
def applied(tmp_path_factory):
    """Never destroyed: removing a queue takes the provider two minutes."""
    folder = tmp_path_factory.mktemp("account")
    with moto(folder / "moto.log") as endpoint:
        yield Account(folder, endpoint)


@pytest.fixture
def account(applied):
    applied.forget_events()
    return applied


@pytest.fixture
def proxy(applied):
    with AwsProxy(applied.endpoint) as proxy:
        yield proxy
