"""The program's first lines. It becomes the archive's `__main__`, so it can use no relative import.

The watcher stays in memory for months, so `run` loads as little as it can: no command-line code, and no compiler.
"""

from __future__ import annotations

import marshal
import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec

PACKAGE = "spotdrain.plugin_utils._watcher"


class Compiled:
    """Imports our modules from bytecode in memory. So a later import needs no disk, and outlasts an upgrade."""

    def __init__(self, modules: dict[str, bytes | None]) -> None:
        self.modules = modules  # A package is None.

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        return ModuleSpec(name, self, is_package=self.modules[name] is None)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual kind will do."""

    def exec_module(self, module: object) -> None:
        if code := self.modules.pop(vars(module)["__name__"]):
            exec(marshal.loads(code), vars(module))


def compile_watcher(archive: str) -> dict[str, bytes | None]:
    import zipfile

    modules: dict[str, bytes | None] = {}
    with zipfile.ZipFile(archive) as bundle:
        for path in bundle.namelist():
            name = path.removesuffix(".py").replace("/", ".")
            if name.endswith(".__init__"):
                modules[name.removesuffix(".__init__")] = None
            elif "/" in path and "/cli/" not in path:
                modules[name] = marshal.dumps(compile(bundle.read(path), path, "exec", optimize=2))
    return modules


def compile_in_a_child(archive: str) -> dict[str, bytes | None]:
    """A process never gives back the memory that compiling took. If this fails, the usual import does the work."""
    ours, theirs = os.pipe()
    with open(ours, "rb") as answer:
        try:
            with open(theirs, "wb") as pipe:
                if (pid := os.fork()) == 0:
                    try:
                        pipe.write(marshal.dumps(compile_watcher(archive)))
                        pipe.flush()
                    finally:
                        os._exit(0)
            modules: dict[str, bytes | None] = marshal.load(answer)
            os.waitpid(pid, 0)
        except (OSError, EOFError):
            return {}
    return modules


def main() -> int:
    words = sys.argv[1:]
    watching = words == ["run"] or (len(words) == 3 and words[:2] == ["run", "--config"])
    if watching:
        sys.meta_path.insert(0, Compiled(compile_in_a_child(sys.path[0])))
    # http.client loads OpenSSL if it can, which costs 4 MiB and which IMDS never needs.
    sys.modules["ssl"] = None  # type: ignore[assignment]
    entry = import_module(f"{PACKAGE}.daemon.entry" if watching else f"{PACKAGE}.cli.main")
    # Whoever needs TLS later imports a whole http.client afresh.
    del sys.modules["ssl"]
    if sys.modules.pop("http.client", None):
        del sys.modules["http"].client
    return int(entry.watch(*words[2:]) if watching else entry.main())


if __name__ == "__main__":
    sys.exit(main())
