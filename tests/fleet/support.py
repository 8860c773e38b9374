"""Several watchers on this machine, an inventory of them, and the page read back as a browser would."""

import json
import sys
from contextlib import ExitStack
from html.parser import HTMLParser

from tests.support.ansible import NEWEST, ansible_playbook
from tests.support.host import Host, free_port


class Fleet(ExitStack):
    def __init__(self, program, folder):
        super().__init__()
        self.program = program
        self.folder = folder
        self.inventory = {}

    def add(self, name, **variables):
        """A host whose watcher is installed, but has no config yet."""
        folder = self.folder / f"{name} $dir"
        folder.mkdir()
        self.inventory[name] = {"spot_watcher_config_dir": str(folder), **variables}
        return self.enter_context(Host(self.program, folder, instance_id=f"i-{len(self.inventory):017x}"))

    def add_unreachable(self, name, **variables):
        address = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": free_port()}
        self.inventory[name] = {**address, **variables}

    def play(self, playbook, *arguments, core=NEWEST):
        shared = {
            "ansible_connection": "local",
            "ansible_pipelining": True,
            "ansible_python_interpreter": sys.executable,
            "spot_watcher_bin_dir": str(self.program.parent),
            "spot_watcher_service": "none",
        }
        inventory = self.folder / "inventory.json"
        inventory.write_text(json.dumps({"spot": {"hosts": self.inventory, "vars": shared}}))
        return ansible_playbook(f"spotdrain.ec2.{playbook}", "-i", inventory, *arguments, core=core, cwd=self.folder)

    def page(self, playbook):
        return Page((self.folder / f"spotdrain-{playbook}.html").read_text())


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.rows = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        kind, *classes = dict(attrs).get("class", "none").split()
        if kind == "host":
            self.rows.append({"state": classes[0], "texts": [], "bars": []})
        elif tag == "i" and kind != "deadline":
            self.rows[-1]["bars"].append(dict(attrs))

    def handle_data(self, data):
        if self.rows and data.strip():
            self.rows[-1]["texts"].append(data)

    @property
    def states(self):
        return [(row["texts"][0], row["state"]) for row in self.rows]

    def row(self, name):
        return next(row for row in self.rows if row["texts"][0] == name)

    def text(self, name):
        return " ".join(self.row(name)["texts"])


def hook(name, start=0, duration=1, status="ok", detail="", output=""):
    fields = {"name": name, "status": status, "start": start, "duration": duration, "detail": detail, "output": output}
    return {**fields, "went_wrong": status in ("failed", "timed_out")}


def drilled(*hooks, **changes):
    """What Ansible registers for a drill of `hooks`, for fleets too large to run."""
    ok = all(hook["status"] == "ok" for hook in hooks)
    report = {
        "instance_id": "i-0123456789abcdef0",
        "event": "terminate",
        "result": "ok" if ok else "failed",
        "ok": ok,
        "overtaken": False,
        "seconds_to_deadline": 120,
        "seconds_to_spare": 120 - max(((hook["start"] or 0) + hook["duration"] for hook in hooks), default=0),
        "hooks": hooks,
        **{key: [] for key in ("undo", "advice", "not_reversed", "warnings")},
    }
    return {"rc": int(not ok), "stdout": json.dumps({**report, **changes}), "stderr": ""}
