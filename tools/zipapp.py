"""zipapp.py PATH: write the watcher as the one file that the role installs, for hosts that are set up by hand."""

import sys
from pathlib import Path

from plugins.plugin_utils._bundle import build

if __name__ == "__main__":
    program = Path(sys.argv[1])
    program.write_bytes(build("/usr/bin/python3"))
    program.chmod(0o755)
