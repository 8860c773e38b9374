"""A systemd guest from tools/testhost, as the Molecule scenarios drive it."""

import json
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import testinfra

from tests.support.host import TOP, until

SSH_CONFIG = TOP / ".cache/testhost/ssh_config"
CONFIG = "/etc/spot-watcher/config.json"
# What the default scenario's plan leaves in a guest's trace.
DRAIN = ["announce begins", "announce ends", "app stopped", "save begins", "save ends"]
UNDO = ["unsave begins", "unsave ends", "unannounce begins", "unannounce ends"]


def why_no_guests():
    """Empty if this machine can run them."""
    usable = subprocess.run([TOP / "tools/testhost", "usable"], capture_output=True, text=True, check=False)
    return (usable.stderr.strip() or "tools/testhost fails") if usable.returncode else ""


class Guest:
    def __init__(self, name):
        self.name = name
        self.host = testinfra.get_host(f"ssh://{name}", ssh_config=str(SSH_CONFIG), timeout=60)
        self.run = self.host.run
        self.sh = self.host.check_output

    def testhost(self, verb, *arguments, check=True):
        command = [TOP / "tools/testhost", verb, self.name, *arguments]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=check).stdout

    def boot(self):
        self.testhost("boot")
        self.await_state("watching")

    @contextmanager
    def network(self):
        """This thread joins the guest's network, so a socket that it opens meanwhile is on the guest's loopback."""
        pid = until(lambda: self.testhost("exec", "echo", "up", check=False) and self.testhost("pid"))
        with open("/proc/thread-self/ns/net") as ours, open(f"/proc/{int(pid)}/ns/net") as theirs:
            os.setns(theirs)
            try:
                yield
            finally:
                os.setns(ours)

    def write(self, path, text):
        self.sh(f"printf %s {shlex.quote(text)} > {shlex.quote(path)}")

    def unit(self, name, key="ActiveState"):
        return self.sh("systemctl show --value --property %s %s", key, name)

    def watcher_pid(self):
        return int(self.unit("spot-watcher", "MainPID"))

    def use_hooks(self, *hooks, **settings):
        """Change the plan by hand, which is much quicker than running the role."""
        self.write(CONFIG, json.dumps({**json.loads(self.host.file(CONFIG).content), "hooks": hooks, **settings}))
        self.sh("systemctl restart spot-watcher")
        self.await_state("watching")

    def ask(self, command):
        """What a `spot-watcher` command prints as JSON, whatever its exit code."""
        return json.loads(self.run(f"spot-watcher {command} --json").stdout or "{}")

    def await_state(self, state):
        until(lambda: self.ask("status").get("state") == state)

    def simulate(self, event, seconds=120):
        self.sh(f"curl --fail --silent --request POST http://127.0.0.1:1338/simulate/{event}?seconds={seconds}")

    def drain(self, event="terminate", seconds=120):
        self.simulate(event, seconds)
        return self.outcomes()

    def outcomes(self):
        """Each hook's status, once the drain has ended."""
        self.await_state("drained")
        return {hook["name"]: hook["status"] for hook in until(lambda: self.ask("report"))["hooks"]}

    def trace(self):
        return self.run("cat /var/log/trace").stdout.splitlines()

    def hold(self, step):
        self.sh(f"touch /run/hold-{step}")

    def await_step(self, step):
        until(lambda: f"{step} begins" in self.trace())

    def release(self, step):
        """Not over SSH, because a power-off that was waiting for `step` may end the connection before it answers."""
        os.remove(f"/proc/{int(self.testhost('pid'))}/root/run/hold-{step}")

    def drain_up_to(self, step, event="terminate"):
        """Start a drain and pause it in the middle of `step`."""
        self.hold(step)
        self.simulate(event)
        self.await_step(step)

    def restart_in_mid_drain(self, play):
        """Pause the default scenario's drain until `play` has asked for a restart. Returns what `play` does.

        The event is a scale-in, because on a busy machine a play can outlast the two minutes of an interruption.
        """
        hooks = json.loads(self.host.file(CONFIG).content)["hooks"]
        self.use_hooks(*({**hook, "events": [*hook["events"], "scale_in"]} for hook in hooks), scale_in_window=600)
        self.drain_up_to("announce", "scale_in")
        pid = self.watcher_pid()
        with ThreadPoolExecutor() as pool:
            run = pool.submit(play)
            until(lambda: self.unit("spot-watcher") == "deactivating" or run.done(), seconds=500)
            assert (self.watcher_pid(), self.trace()) == (pid, DRAIN[:1])
            self.release("announce")
        return run.result()
