"""Every action, by the key that users write."""

from __future__ import annotations

from .autoscaling import Autoscaling
from .base import Action
from .command import Command, Shell
from .http import Http
from .signal import Signal
from .systemd import Systemd
from .target_group import TargetGroup
from .wait_for import WaitFor

ACTIONS: dict[str, type[Action]] = {
    "command": Command,
    "shell": Shell,
    "systemd": Systemd,
    "signal": Signal,
    "http": Http,
    "wait_for": WaitFor,
    "target_group": TargetGroup,
    "autoscaling": Autoscaling,
}
