"""Each folder of the watcher imports only from those below it, and the core touches nothing outside itself."""

import ast
from importlib.util import resolve_name

import pytest

from tests.support.host import TOP

PACKAGE = "plugins.plugin_utils._watcher"
ROOT = TOP / PACKAGE.replace(".", "/")
LOWEST_FIRST = ["", "system", "actions", "config", "core", "execution", "outputs", "daemon", "cli"]
PURE = {"__future__", "collections.abc", "enum", "functools", "math", "typing"}
FILES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py"))


def imports(path):
    package = ".".join([PACKAGE, *path.parts[:-1]])
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names) if module == PACKAGE else [module]


def folder_of(module):
    first = module.removeprefix(f"{PACKAGE}.").partition(".")[0]
    return first if (ROOT / first).is_dir() else ""


def test_a_folder_imports_only_from_those_below_it():
    upwards = [
        (str(path), module)
        for path in FILES
        for module in imports(path)
        if module.startswith(PACKAGE)
        and LOWEST_FIRST.index(folder_of(module)) > LOWEST_FIRST.index("".join(path.parts[:-1]))
    ]
    assert upwards == []


@pytest.mark.parametrize("path", [path for path in FILES if path.parts[0] == "core"], ids=str)
def test_the_core_has_no_clock_file_socket_thread_log_or_untyped_value(path):
    for module in imports(path):
        assert module in PURE or (module.startswith("plugins.") and folder_of(module) != "system"), module
    names = {node.id for node in ast.walk(ast.parse((ROOT / path).read_text())) if isinstance(node, ast.Name)}
    assert not names & {"open", "print", "Any"}
