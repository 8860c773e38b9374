"""Runs ansible-playbook and reads its output."""

import json
import re

from tests.support.ansible import ansible_playbook


class Run:
    def __init__(self, *arguments, **options):
        self.output = ansible_playbook(*arguments, **options).stdout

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
