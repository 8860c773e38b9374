"""`run` imports the watcher from bytecode that a child has compiled."""

import subprocess

from tests.support.host import OLDEST_PYTHON, until

IMPORT_ALL = """
import runpy, sys
launcher = runpy.run_path(sys.argv[1])
modules = launcher["compile_watcher"](sys.argv[1])
names = list(modules)
sys.meta_path.insert(0, launcher["Compiled"](modules))
for name in names:
    __import__(name)
    print(name)
"""


def test_every_module_but_the_command_lines_imports_without_its_annotations(program):
    names = subprocess.check_output([OLDEST_PYTHON, "-ISc", IMPORT_ALL, program], text=True).split()
    assert "spotdrain.plugin_utils._watcher.actions.target_group" in names
    assert not [name for name in names if ".cli." in name]


def test_run_may_be_spelt_in_any_way_that_the_command_line_takes(host):
    host.configure(host.hook("a"))
    host.imds.raise_event("terminate")
    host.callback(host.kill, subprocess.Popen([host.program, f"--config={host.config}", "run"]))
    assert until(lambda: host.marks) == ["a"]
