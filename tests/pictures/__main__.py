"""Draw the manual's pictures again: tools/isolated python -m tests.pictures [drain] [drill] [history]

Each comes from a real run, whose summary is printed for the text beside it. The last two need Chromium on the PATH.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fleet.support import Fleet
from tests.history.events import lines
from tests.history.week import week
from tests.pictures.timeline import timeline
from tests.support.ansible import ansible_playbook
from tests.support.ec2_logs import Logs
from tests.support.host import TOP, Host, build_program, until
from tests.support.isolation import require_isolation

IMAGES = TOP / "docs/images"
# Seconds to stop the app, to save a checkpoint and to upload.
DRILLS = {"web-1": (9, 14, 6), "web-2": (31, 17, 8), "web-3": (12, 19, 4), "web-4": (64, 15, 12), "web-5": (5, 41, 5)}


def drain(folder):
    """The example of docs/explanation/how-it-works.md, in which the app hangs."""
    with Host(build_program(folder / "spot-watcher"), folder) as host:
        seconds = {"leave the load balancer": 15, "stop the app": 999, "upload logs": 8}
        host.watch(*({"name": name, "command": f"sleep {each}"} for name, each in seconds.items()), poll_interval=None)
        time.sleep(1 - time.time() % 1)  # A notice's time has whole seconds.
        host.imds.raise_event("terminate", 120)
        (report,) = until(host.reports, 120)
        (IMAGES / "drain.svg").write_text(timeline(report, 120))
        print(host.log)


def drill(folder):
    with Fleet(build_program(folder / "spot-watcher"), folder) as fleet:
        for name, (stop, save, upload) in DRILLS.items():
            fault = f"; tar -C {folder} -cf /dev/null app" if name == "web-3" else ""
            before = ["stop the app", "checkpoint"]
            host = fleet.add(name)
            del host.imds.items["autoscaling/target-lifecycle-state"]
            host.watch(
                {"name": "leave the load balancer", "shell": "sleep 20", "undo": "true", "reserve": 25},
                {"name": "stop the app", "shell": f"sleep {stop}", "undo": "true", "reserve": 70},
                {"name": "checkpoint", "shell": f"sleep {save}", "after": []},
                {"name": "upload logs", "shell": f"sleep {upload}{fault}", "after": before, "reserve": 20},
            )
        fleet.add_unreachable("web-6")
        play = fleet.play("drill", "--limit", "spot", "--forks", 6, "-e", "spot_drill_serial=6")
    photograph(play, folder, "drill", height=630)


def history(folder):
    with Logs(lines(week(200, time.time()))) as logs:
        play = ansible_playbook("spotdrain.ec2.history", env={"AWS_URL": logs.endpoint}, cwd=folder)
    photograph(play, folder, "history", height=1480)


def photograph(play, folder, name, height):
    print(play.stdout.rpartition("TASK [Summary]")[2])
    browser = ["chromium", "--headless", "--hide-scrollbars", f"--user-data-dir={folder}/browser"]
    browser += ["--disable-background-networking", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    picture = [f"--window-size=1100,{height}", f"--screenshot={IMAGES}/{name}.png"]
    subprocess.run([*browser, *picture, f"{folder}/spotdrain-{name}.html"], check=True, capture_output=True)


def main():
    require_isolation()
    pictures = {draw.__name__: draw for draw in (drain, drill, history)}
    for name in sys.argv[1:] or pictures:
        with TemporaryDirectory() as folder:
            pictures[name](Path(folder))


if __name__ == "__main__":
    main()
