"""`spot-watcher run`, which the launcher calls without the rest of the command line."""

from __future__ import annotations

import sys

from ..config import settings
from ..errors import FAILED, MISUSED, ConfigError, Failed
from .process import Watcher


def watch(config: str = settings.PATH) -> int:
    try:
        Watcher(settings.load(config, to_run=True)).run()
    except (ConfigError, Failed, OSError) as error:
        print(f"spot-watcher: {error}", file=sys.stderr)
        return MISUSED if isinstance(error, ConfigError) else FAILED
    return 0
