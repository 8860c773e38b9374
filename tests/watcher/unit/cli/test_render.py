import json

from plugins.plugin_utils._watcher.cli import render
from tests.support.host import TOP


def test_a_hooks_bar_covers_the_time_that_it_ran():
    (sample,) = TOP.glob("tests/watcher/stored/release-2.0.0/state/reports/*.json")
    report = json.loads(sample.read_text())
    first, second = report["hooks"]
    hooks = [{**second, "start": 30, "duration": 10}, {**first, "start": 0, "duration": 20}]

    assert list(render.report({**report, "duration": 40, "hooks": hooks}))[2:5] == [
        "         0 s                                   40 s",
        "  first  |####################                    |  20.0 s  ok",
        "  second |                              !!!!!!!!!!|  10.0 s  failed",
    ]
