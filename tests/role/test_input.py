"""Variables as people write them reach the watcher unchanged."""

import json
import subprocess
import sys
import textwrap

import pytest

from plugins.plugin_utils._watcher.config.settings import parse

pytestmark = pytest.mark.xdist_group("role-input")

SCRIPT = """\
for f in "${FILES[@]}" 'it'"'"'s' $(date +%s) `id` \\$HOME; do
\tprintf '%s 100%% café 終了 🛑\\n' "${f%.*}" > /dev/null && { true; }
done
"""
SECRETS = ("s3cret-url", "s3cret-header", "s3cret-text", "s3cret-proxy", "s3cret-vaulted")
HOSTS = {
    "shell": f"spot_watcher_hooks:\n  - name: arrêt\n    shell: |\n{textwrap.indent(SCRIPT, ' ' * 6)}",
    "unsafe": """
spot_watcher_hooks:
  - name: count
    shell: !unsafe docker ps --format '{{.ID}}' {% raw %}; echo ${#ids}
  - name: greet {{ inventory_hostname }}
    command: [echo, "007", "[1, 2]", "True"]
    timeout: "{{ nothing | default(omit) }}"
    env: {SINCE: 2024-05-01, DEBUG: yes}
""",
    "single": """
spot_watcher_hooks: {name: stop, systemd: {stop: app}, events: TERMINATE}
spot_watcher_notify: {url: "http://127.0.0.1:9/hook"}
spot_watcher_drained_units: queue
spot_watcher_poll_interval: "0.5"
spot_watcher_deadline_margin: 0
spot_watcher_undo_after: 2m
spot_watcher_listen: 9120
""",
    "empty": "spot_watcher_hooks:\nspot_watcher_notify:\nspot_watcher_environment:\nspot_watcher_listen: ''\n",
    "paths": """
spot_watcher_bin_dir: "{{ home }}/my bin 100%s/"
spot_watcher_config_dir: "{{ home }}/réglages d'été"
spot_watcher_python: python3
""",
    "aws": f"spot_watcher_python: {sys.executable}\nspot_watcher_notify: [{{eventbridge: default}}]\n",
    "secrets": """
spot_watcher_notify:
  - url: http://127.0.0.1:9/s3cret-url
    headers: {Authorization: s3cret-header, X-Token: "Bearer {{ token }}"}
spot_watcher_environment: {https_proxy: "http://me:s3cret-proxy@127.0.0.1:9"}
spot_watcher_hooks:
  - name: say
    shell: echo s3cret-text
    env:
      TOKEN: VAULTED
token: VAULTED
""",
}


@pytest.fixture(scope="module")
def run(shared_site):
    encrypt = ["ansible-vault", "encrypt_string", "--vault-password-file", shared_site.password, "s3cret-vaulted"]
    vaulted = subprocess.check_output(encrypt, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    hosts = {name: text.replace("VAULTED", vaulted.strip()) for name, text in HOSTS.items()}
    return shared_site.apply(hosts, "--diff", "-vvvv")


@pytest.fixture(scope="module")
def written(run, shared_site):
    def written(host):
        assert run.changes(host)
        return json.loads((shared_site.home(host) / "config/config.json").read_text())

    return written


def test_shell_text_arrives_unchanged(written):
    assert written("shell")["hooks"] == [{"name": "arrêt", "shell": SCRIPT}]


def test_unsafe_text_is_not_templated_and_the_rest_is(written):
    count, greet = parse(written("unsafe")).hooks
    assert count.raw["shell"] == "docker ps --format '{{.ID}}' {% raw %}; echo ${#ids}"
    assert (greet.name, greet.raw["command"], greet.timeout) == (
        "greet unsafe",
        ["echo", "007", "[1, 2]", "True"],
        None,
    )
    assert greet.setting.env == {"SINCE": "2024-05-01", "DEBUG": "true"}


def test_one_item_stands_for_a_list_and_text_for_a_number(written):
    config = parse(written("single"))
    assert config.units == ["app.service", "queue.service"]
    assert (len(config.notify), config.hooks[0].events) == (1, ("terminate",))
    assert (config.poll_interval, config.deadline_margin, config.undo_after, config.listen[1]) == (0.5, 0, 120, 9120)


def test_empty_variables_take_their_defaults(written):
    config = parse(written("empty"))
    assert (config.hooks, config.notify, config.environment, config.listen) == ((), (), {}, None)


def test_the_program_runs_from_folders_with_odd_names(run, shared_site):
    assert run.changes("paths")
    home = shared_site.home("paths")
    command = [home / "my bin 100%s/spot-watcher", "validate", "--config", home / "réglages d'été/config.json"]
    assert subprocess.run(command, check=False).returncode == 0


def test_an_interpreter_that_has_boto3_needs_no_package(run, written, shared_site):
    assert parse(written("aws")).needs_aws
    assert (shared_site.home("aws") / "bin/spot-watcher").read_bytes().startswith(f"#!{sys.executable} ".encode())
    assert "boto3.yml" not in run.output


def test_vaulted_values_are_decrypted(written):
    config = written("secrets")
    assert config["hooks"][0]["env"] == {"TOKEN": "s3cret-vaulted"}
    assert config["notify"][0]["headers"]["X-Token"] == "Bearer s3cret-vaulted"


def test_secrets_are_in_the_private_config_and_not_in_the_most_verbose_diff(run, written, shared_site):
    assert all(secret in json.dumps(written("secrets")) for secret in SECRETS)
    assert (shared_site.home("secrets") / "config/config.json").stat().st_mode & 0o777 == 0o600
    assert "s3cret" not in run.output


def test_the_role_gives_no_warning(run):
    assert "WARNING" not in run.output
