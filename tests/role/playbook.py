"""Runs ansible-playbook and reads its output."""

import json
import os
import re
import subprocess


class Run:
    def __init__(self, *arguments, env=(), **options):
        process = subprocess.run(
            ["ansible-playbook", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, "ANSIBLE_FORCE_COLOR": "0", "ANSIBLE_NOCOLOR": "1", **dict(env)},
            check=False,
            **options,
        )
        self.output = process.stdout

    def count(self, host, outcome):
        found = re.search(rf"(?m)^{re.escape(host)} +:.* {outcome}=(\d+)", self.output)
        assert found, self.output
        return int(found[1])

    def failed(self, host):
        return bool(self.count(host, "failed") or self.count(host, "unreachable"))

    def changes(self, host):
        """How many tasks changed the host, in a run that must have succeeded."""
        assert not self.failed(host), self.output
        return self.count(host, "changed")

    def error(self, host):
        """What the failed task said, in a run that must have failed."""
        found = re.search(rf"(?m)^fatal: \[{re.escape(host)}\]: FAILED! => ", self.output)
        assert found, self.output
        result, _end = json.JSONDecoder().raw_decode(self.output, found.end())
        return f"{result['msg']} {result.get('stderr', '')}".strip()
