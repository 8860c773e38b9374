"""`run` imports the watcher from bytecode that a child has compiled."""

import subprocess
import sys

import pytest

from plugins.plugin_utils._watcher.actions.registry import ACTIONS
from tests.support.host import OLDEST_PYTHON, build_program, until

# The launcher depends on what the standard library imports, which changes from one Python to the next.
each_python = pytest.mark.parametrize("python", [OLDEST_PYTHON, sys.executable], ids=["oldest", "newest"])

IMPORT_ALL = """
import runpy, sys, zipfile
launcher = runpy.run_path(sys.argv[1])
finder = launcher["Compiled"](sys.argv[1])
actions = [name[:-3].replace("/", ".") for name in zipfile.ZipFile(sys.argv[1]).namelist() if "/actions/" in name]
names = [*finder.modules, *(name for name in actions if not name.endswith("__init__"))]
sys.meta_path.insert(0, finder)
for name in names:
    __import__(name)
    print(name)
"""

# In place of the command line, it says which deferred modules are loaded, and then uses them.
USE_DEFERRED = """
import sys, types, zipimport
sys.path.insert(0, sys.argv[1])
launcher = {"__name__": "launcher"}
exec(zipimport.zipimporter(sys.argv[1]).get_code("__main__"), launcher)

def main():
    print(sorted({*launcher["DEFERRED"], "base64", "inspect", "string"} & sys.modules.keys()))
    import email
    for encoding, body in (("base64", "aGk="), ("quoted-printable", "=68i")):
        message = email.message_from_string(f"Content-Transfer-Encoding: {encoding}\\n\\n{body}")
        print(message.get_payload(decode=True))
    return 0

def load(name):
    if name.endswith(".cli.main"):
        real(name)
        return types.SimpleNamespace(main=main)
    return real(name)

real = launcher["import_module"]
launcher["import_module"] = load
launcher["main"]()
"""


@each_python
def test_every_module_but_the_command_lines_imports_without_its_annotations(program, python):
    names = subprocess.check_output([python, "-ISc", IMPORT_ALL, program], text=True).split()
    assert "spotdrain.plugin_utils._watcher.actions.target_group" in names
    assert not [name for name in names if ".cli." in name]


@each_python
def test_an_action_is_not_even_compiled_until_a_plan_uses_it(program, python):
    script = "import runpy, sys; print(*runpy.run_path(sys.argv[1])['Compiled'](sys.argv[1]).modules)"
    names = subprocess.check_output([python, "-ISc", script, program], text=True).split()
    held = {name.rpartition(".")[2] for name in names}
    assert "engine" in held
    assert held.isdisjoint([*ACTIONS, "api", "this_host"])


@each_python
def test_the_deferred_modules_stay_out_until_they_are_used(program, python):
    lines = subprocess.check_output([python, "-ISc", USE_DEFERRED, program], text=True).splitlines()
    assert lines == ["[]", "b'hi'", "b'hi'"]


def test_the_newest_python_drains_reports_and_undoes(host, webhook):
    host.program = build_program(host.folder / "spot-watcher", sys.executable)
    save = {"name": "save", "shell": "touch saved", "undo": "rm saved", "chdir": str(host.folder)}
    host.watch(save, {"name": "tell", "http": f"{webhook.url}/hook"}, notify=f"{webhook.url}/report")
    assert [hook["status"] for hook in host.drain().values()] == ["ok", "ok"]
    assert (host.folder / "saved").exists()
    until(lambda: sorted(request.path for request in webhook.requests) == ["/hook", "/report", "/report"])
    host.imds.clear()
    host.polled()
    assert host.ask("undo")["ok"]
    assert not (host.folder / "saved").exists()


def test_run_may_be_spelt_in_any_way_that_the_command_line_takes(host):
    host.configure(host.hook("a"))
    host.imds.raise_event("terminate")
    host.callback(host.kill, subprocess.Popen([host.program, f"--config={host.config}", "run"]))
    assert until(lambda: host.marks) == ["a"]
