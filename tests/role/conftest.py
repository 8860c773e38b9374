import sys

import pytest
import yaml

from tests.role.playbook import Run

VAULT_PASSWORD = "not a real password"


class Site:
    """Hosts that are each a folder on this machine. One run of the role tries many inputs, one for each host."""

    def __init__(self, top):
        self.top = top
        self.password = top / "password"
        self.password.write_text(VAULT_PASSWORD)
        (top / "host_vars").mkdir()

    def apply(self, hosts, *arguments, role="spotdrain.ec2.spot_watcher", **options):
        """`hosts` maps each name to its variables, as YAML text."""
        for name, text in hosts.items():
            (self.top / "host_vars" / f"{name}.yml").write_text(text)
        shared = {
            "ansible_connection": "local",
            "ansible_pipelining": True,
            "ansible_remote_tmp": str(self.top),
            "ansible_python_interpreter": sys.executable,
            "home": f"{self.top}/hosts/{{{{ inventory_hostname }}}}",
            "spot_watcher_service": "none",
            "spot_watcher_imds_endpoint": "http://127.0.0.1:9",
            "spot_watcher_boto3_package": "",
            **{f"spot_watcher_{folder}_dir": f"{{{{ home }}}}/{folder}" for folder in ("bin", "config", "state")},
        }
        inventory, playbook = self.top / "inventory.yml", self.top / "site.yml"
        inventory.write_text(yaml.safe_dump({"all": {"hosts": dict.fromkeys(hosts), "vars": shared}}))
        playbook.write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "roles": [role]}]))
        return Run("--inventory", inventory, "--vault-password-file", self.password, *arguments, playbook, **options)

    def home(self, host):
        return self.top / "hosts" / host

    def files(self, host):
        return sorted(str(path.relative_to(self.home(host))) for path in self.home(host).rglob("*"))


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"))


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
