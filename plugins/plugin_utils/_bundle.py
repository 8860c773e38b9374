"""Packs the watcher into one zipapp. The same sources always give the same bytes."""

from __future__ import annotations

import io
import zipfile
from pathlib import Path

PLUGINS = Path(__file__).parent.parent
SHARED = [f"module_utils/_spot/{name}.py" for name in ("imds", "layout", "notices", "packages", "times")]
LAUNCHER = PLUGINS / "plugin_utils/_watcher/launcher.py"


def build(python: str) -> bytes:
    """The `spot-watcher` program, for the interpreter at the path `python`."""
    files = {}
    for path in [*(PLUGINS / name for name in SHARED), *(PLUGINS / "plugin_utils/_watcher").rglob("*.py")]:
        name = Path("spotdrain") / path.relative_to(PLUGINS)
        files["__main__.py" if path == LAUNCHER else str(name)] = path.read_text(encoding="utf-8")
        files.update({str(folder / "__init__.py"): "" for folder in list(name.parents)[:-1]})

    archive = io.BytesIO()
    # -I and -S keep the environment and site-packages out; -X utf8 keeps the locale out.
    archive.write(f"#!{python} -ISXutf8\n".encode())
    with zipfile.ZipFile(archive, "w") as bundle:
        for entry in sorted(files):
            bundle.writestr(zipfile.ZipInfo(entry), files[entry])
    return archive.getvalue()
