"""Talks to systemd through systemctl."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from typing import Any

from ..errors import ConfigError, Failed
from ..values import line

KINDS = ("service", "socket", "timer", "path", "target", "mount", "automount", "swap", "slice", "scope")
OURS = ("spot-watcher.service", "spot-watcher-shutdown.service")


def unit_name(value: Any) -> str:
    name = line(value)
    if not re.fullmatch(r"[\w:.\\][\w:.\\@-]{0,240}", name, re.ASCII):
        raise ConfigError(f"{name!r} is not the name of one systemd unit")
    if name.rpartition(".")[2] not in KINDS or "." not in name:
        name += ".service"
    if name in OURS:
        raise ConfigError("the watcher cannot drain itself")
    return name


def _run(*arguments: str, timeout: float | None = None) -> subprocess.CompletedProcess[str]:
    env = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
    try:
        return subprocess.run(
            ["systemctl", "--no-ask-password", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=env,
            check=False,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise Failed(f"systemctl {arguments[0]} did not answer in {timeout:g} s") from None
    except OSError as error:
        raise Failed(f"cannot run systemctl: {error.strerror}") from None


def systemctl(*arguments: str, timeout: float | None = None) -> str:
    result = _run(*arguments, timeout=timeout)
    if result.returncode:
        raise Failed(f"systemctl {arguments[0]}: {result.stderr.strip()}")
    return result.stdout


def show(units: Sequence[str], *properties: str, timeout: float | None = None) -> dict[str, dict[str, str]]:
    arguments = ("show", f"--property=Id,{','.join(properties)}", "--", *units)
    blocks = systemctl(*arguments, timeout=timeout).split("\n\n") if units else []
    return {unit: dict(re.findall(r"(?m)^(\w+)=(.*)$", block)) for unit, block in zip(units, blocks)}


def missing(units: Sequence[str]) -> list[str]:
    return [unit for unit, found in show(units, "LoadState").items() if found["LoadState"] == "not-found"]


def going_down(timeout: float | None = None) -> bool:
    return _run("is-system-running", timeout=timeout).stdout.strip() == "stopping"
