"""Installs the watcher in a scratch directory with the real role, then interrupts a job. Run it with `make demo`."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
CONFIG = ("--config", "etc/config.json")
WATCHER = "bin/spot-watcher"


def heading(text: str) -> None:
    print(f"\n=== {text}\n", flush=True)


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return str(sock.getsockname()[1])


def install(scratch: str, port: str) -> None:
    variables = json.dumps({"scratch": scratch, "imds_port": port, "ansible_python_interpreter": sys.executable})
    command = ["ansible-playbook", "-i", "localhost,", "-c", "local", "-e", variables, str(HERE / "playbook.yml")]
    quiet = {"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false", "PYTHONWARNINGS": "ignore:DSA is deprecated"}
    env = {**os.environ, **quiet, "ANSIBLE_PIPELINING": "true", "ANSIBLE_REMOTE_TMP": scratch}
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, check=True)


@contextmanager
def running(*command: str) -> Iterator[subprocess.Popen[bytes]]:
    # In a session of its own, so that Ctrl-C reaches only this script, which then ends it.
    with subprocess.Popen(command, stderr=subprocess.STDOUT, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def await_state(state: str) -> None:
    give_up_at = time.monotonic() + 60
    while time.monotonic() < give_up_at:
        status = subprocess.run([WATCHER, "status", "--json", *CONFIG], stdout=subprocess.PIPE, check=False)
        if json.loads(status.stdout or "{}").get("state") == state:
            return
        time.sleep(0.3)
    sys.exit(f"The watcher is still not {state} after a minute.")


def interrupt_a_job(port: str) -> None:
    heading("2. Start a mock of instance metadata, the watcher and a job")
    with running(WATCHER, "simulate", "--port", port):
        time.sleep(1)  # or the watcher would begin by reporting that it is blind
        with running(WATCHER, "run", *CONFIG):
            await_state("watching")
            with running(sys.executable, str(HERE / "job.py")):
                time.sleep(3)
                heading("3. AWS wants the instance back in two minutes")
                subprocess.run([WATCHER, "simulate", "--port", port, "--raise", "terminate"], check=True)
                await_state("drained")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="spotdrain-demo-") as scratch:
        os.chdir(scratch)
        port = free_port()
        heading("1. Install the watcher with demo/playbook.yml")
        install(scratch, port)
        interrupt_a_job(port)
        heading("4. The checkpoint that was saved")
        print(Path("bucket/checkpoint.json").read_text(), flush=True)
        heading("5. spot-watcher report")
        subprocess.run([WATCHER, "report", *CONFIG], check=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"The demo stopped, because {error.cmd[0]} failed.")
    except KeyboardInterrupt:
        sys.exit(130)
