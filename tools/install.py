"""Install development tools with nothing but the standard library.

install.py bootstrap            unpack uv and py-rattler, as pinned in uv.lock
install.py conda SPECS PREFIX   install the conda-forge packages that SPECS lists
"""

from __future__ import annotations

import asyncio
import hashlib
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
BOOTSTRAP = TOP / ".tools" / "bootstrap"


def unpack_wheel(package: str) -> None:
    wheel = rf'url = "([^"]+/{package}-[^"/]+manylinux[^"/]*_{platform.machine()}[^"/]*\.whl)", hash = "sha256:(\w+)"'
    found = re.search(wheel, (TOP / "uv.lock").read_text())
    if not found:
        sys.exit(f"uv.lock has no {package} wheel for {platform.machine()}")
    with urllib.request.urlopen(found[1], timeout=180) as reply:
        data = reply.read()
    if hashlib.sha256(data).hexdigest() != found[2]:
        sys.exit(f"the {package} wheel does not match its hash in uv.lock")
    zipfile.ZipFile(io.BytesIO(data)).extractall(BOOTSTRAP)


def bootstrap() -> None:
    if sys.platform != "linux" or sys.version_info < (3, 10):
        sys.exit("The demo and the tests need Linux and python3 3.10 or later.")
    shutil.rmtree(BOOTSTRAP, ignore_errors=True)
    unpack_wheel("py_rattler")
    unpack_wheel("uv")
    next(BOOTSTRAP.glob("uv-*.data/scripts/uv")).rename(TOP / ".tools" / "uv").chmod(0o755)


async def conda(specs: Path, prefix: Path) -> None:
    sys.path.insert(0, str(BOOTSTRAP))
    import rattler

    records = await rattler.solve(
        ["conda-forge"], specs.read_text().split(), virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=prefix.resolve(), show_progress=False)


def compile_standard_library(prefix: Path) -> None:
    """Installing makes conda's bytecode stale. Under PYTHONDONTWRITEBYTECODE, each start would compile it again."""
    python = prefix / "bin/python"
    if python.exists():
        left_out = "site-packages|/tests?/"  # Some of Python's own tests are invalid on purpose.
        subprocess.run([python, "-m", "compileall", "-q", "-x", left_out, prefix / "lib"], check=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["bootstrap"]:
        bootstrap()
    elif len(sys.argv) == 4 and sys.argv[1] == "conda":
        asyncio.run(conda(Path(sys.argv[2]), Path(sys.argv[3])))
        compile_standard_library(Path(sys.argv[3]))
        os._exit(0)  # rattler's threads can abort the interpreter while it shuts down
    else:
        sys.exit(__doc__)
