"""The ways in which reading a config, or doing a piece of work, can end early."""

from __future__ import annotations


class ConfigError(ValueError):
    """The config cannot be used. The message says where and why."""


class Failed(Exception):
    """The action did not work. The message is shown to the user, so it holds no secret."""


class Skipped(Exception):
    """The action has nothing to do here."""


class Overrun(Exception):
    """The limit has come. Up to GRACE seconds remain for a last resort."""


class Cancelled(Exception):
    """The work is no longer wanted."""
