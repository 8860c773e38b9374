"""The ways in which reading a config, or doing a piece of work, can end early."""

from __future__ import annotations

import errno

FAILED, MISUSED, STOPPED, INTERRUPTED = 1, 2, 3, 130  # the program's exit statuses
SHORTAGES = (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.ENOBUFS)


class ConfigError(ValueError):
    """The config cannot be used. The message says where and why."""


class NoConfig(ConfigError):
    """There is no such file."""


class HookCannotWork(ConfigError):
    """A mistake that is refused in a new plan. In a plan that is stored already, it fails only its own hook."""


class Failed(Exception):
    """The work did not succeed. The message is for people, so it holds no secret. The code is for programs."""

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code


class Skipped(Exception):
    """The action has nothing to do here."""


class Overrun(Exception):
    """The limit has come. Up to GRACE seconds remain for a last resort. A message says what was left undone."""


class Cancelled(Exception):
    """The work is no longer wanted."""


def code_of(error: Failed | OSError) -> str:
    return error.code if isinstance(error, Failed) else "os_error"


def is_shortage(error: object) -> bool:
    """Whether the host is out of process ids, descriptors or memory, which may pass."""
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno in SHORTAGES)
