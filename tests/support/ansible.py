"""Runs ansible-playbook, on the newest or the oldest ansible-core that the collection claims."""

import os
import subprocess

from tests.support.host import TOP

NEWEST, OLDEST = TOP / ".venv/bin", TOP / ".tools/oldest-core/bin"


def ansible_playbook(*arguments, core=NEWEST, env=(), **options):
    """All that it printed is in `stdout`. `env` values of None are unset."""
    environment = {**os.environ, "ANSIBLE_FORCE_COLOR": 0, "ANSIBLE_NOCOLOR": 1, **dict(env)}
    return subprocess.run(
        [core / "ansible-playbook", *map(str, arguments)],
        env={name: str(value) for name, value in environment.items() if value is not None},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
