"""Real trouble for a watcher's host: a frozen disk, a dead mount, and no free process id. All need root."""

import os
import resource
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.host import until


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


class Disk:
    """A small ext4 file system, which the host unmounts when it closes."""

    def __init__(self, host, path):
        self.path, self.image = path, host.folder / f"{path.name}.img"
        path.mkdir(exist_ok=True)
        run("mkfs.ext4", "-q", "-m", "0", self.image, "8M")
        host.callback(subprocess.run, ["umount", "--lazy", path], capture_output=True)

    def mount(self):
        run("mount", "-o", "loop", self.image, self.path)
        return self

    def unmount(self):
        until(lambda: subprocess.run(["umount", self.path], capture_output=True).returncode == 0)

    @contextmanager
    def frozen(self):
        assert self.path.is_mount()  # Otherwise this would freeze the disk that holds the tests.
        run("fsfreeze", "--freeze", self.path)
        try:
            yield
        finally:
            run("fsfreeze", "--unfreeze", self.path)


def dead_mount(host, path):
    """A FUSE mount whose server never answers. Whoever looks inside waits until the host closes."""
    path.mkdir()
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    subprocess.run(["mount", "-i", "-t", "fuse", "-o", options, "dead", path], pass_fds=[device], check=True)
    host.callback(subprocess.run, ["umount", "--no-canonicalize", "--lazy", path], capture_output=True)
    host.callback(os.close, device)
    return path


class Pids:
    """A control group for the watcher and all that it starts."""

    def __init__(self, host):
        top = next(
            path for path in map(Path, ("/sys/fs/cgroup/pids", "/sys/fs/cgroup")) if (path / "cgroup.procs").exists()
        )
        self.group = top / f"spotdrain-test-{os.urandom(6).hex()}"
        self.group.mkdir()
        host.callback(self._remove)
        self.prefix = ["sh", "-c", f'echo $$ > {self.group}/cgroup.procs && exec "$@"', "join"]

    def _remove(self):
        def removed():
            for pid in (self.group / "cgroup.procs").read_text().split():
                with suppress(OSError):
                    (self.group.parent / "cgroup.procs").write_text(pid)
            with suppress(OSError):
                self.group.rmdir()
            return not self.group.exists()

        until(removed)

    @contextmanager
    def limited(self, free=0):
        """With none free, not even those that come free meanwhile."""
        (self.group / "pids.max").write_text(str(free and int((self.group / "pids.current").read_text()) + free))
        try:
            yield
        finally:
            (self.group / "pids.max").write_text("max")


@contextmanager
def descriptors_limited(pid, free):
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (len(os.listdir(f"/proc/{pid}/fd")) + free, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


def children(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
