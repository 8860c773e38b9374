import json
import re
import subprocess
import sys
from pathlib import Path


def test_the_demo_saves_the_jobs_last_step_and_ends_with_the_report(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    demo = Path(__file__).parents[2] / "demo/run.py"
    output = subprocess.check_output([sys.executable, demo], stderr=subprocess.STDOUT, text=True)
    _start, _install, _work, drain, checkpoint, report = re.split(r"(?m)^=== .*", output)

    assert "[tell the scheduler] i-0123456789abcdef0 will terminate at" in drain
    assert json.loads(checkpoint)["step"] == int(re.findall(r"job: step (\d+)", output)[-1])
    assert len(re.findall(r"(?m) s  ok$", report)) == 3
    assert "to spare before the deadline" in report.splitlines()[-1]
    assert not list(tmp_path.glob("spotdrain-demo-*"))
