#!/usr/bin/python
# Copyright: The spotdrain authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: spot_watcher_preflight
short_description: Prepare a run of the spot_watcher role
version_added: 1.0.0
author: The spotdrain authors (!UNKNOWN)
description:
  - Internal to the C(spotdrain.ec2.spot_watcher) role. Its options and results may change in any release.
  - On the host, it looks at what is installed. On the controller, it validates the watcher's config and builds the
    files that the role copies. It changes nothing.
attributes:
  action:
    description: Part of the work is done by an action plugin on the controller.
    support: full
  check_mode:
    description: Can run in check mode.
    support: full
options:
  state:
    description: Whether the role is to install the watcher or remove it.
    type: str
    choices: [present, absent]
    required: true
  service:
    description: What the role is to do about systemd.
    type: str
    choices: [started, enabled, none]
    required: true
  python:
    description: The watcher's interpreter. By default the host's own, if it is new enough, or else Ansible's.
    type: path
  bin_dir:
    description: The program's folder.
    type: path
    required: true
  config_dir:
    description: The config's folder.
    type: path
    required: true
  state_dir:
    description: The folder of the watcher's state.
    type: path
    required: true
  config:
    description: The watcher's other settings. They stay on the controller.
    type: dict
"""

EXAMPLES = r"""
- name: See whether the host has the watcher with this plan
  spotdrain.ec2.spot_watcher_preflight:
    state: present
    service: started
    bin_dir: /usr/local/bin
    config_dir: /etc/spot-watcher
    state_dir: /var/lib/spot-watcher
    config:
      hooks:
        - name: stop the app
          systemd: {stop: app}
"""

RETURN = r"""
up_to_date:
  description: Whether the program, the config, the units, boto3 and the state of the service are all as they should be.
  type: bool
  returned: when O(state=present)
removable:
  description: The paths to delete.
  type: list
  elements: str
  returned: when O(state=absent)
"""

import inspect
import json
import os
import re
import stat
import sys
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._spot import layout, packages
from ..module_utils._spot.layout import UPDATE_UNITS, WATCHER_UNITS

UNIT_DIR = Path(layout.UNIT_DIR)
BOOT_LINK = UNIT_DIR / "multi-user.target.wants" / WATCHER_UNITS[0]
UPDATE_LINK = UNIT_DIR / "timers.target.wants" / UPDATE_UNITS[0]
RUN_DIR = Path(layout.RUN_DIR)
RESTART_DUE = Path("/run/spot-watcher.restart")
NOTICES = ("notice.json", "rebalance.json")
STATE = (*NOTICES, "progress.jsonl")
STATE_FOLDERS = {"reports": ("*Z-*-real.json", "*Z-*-drill.json"), "run": ("control", "lock", "progress.jsonl")}


class Refused(Exception):
    """The role cannot do as asked on this host."""


def checksum(module: AnsibleModule, path: Path, mode: int) -> str | None:
    """None unless the file is there, is ours and has this mode."""
    if not path.is_file() or (path.stat().st_uid, stat.S_IMODE(path.stat().st_mode)) != (os.geteuid(), mode):
        return None
    return str(module.sha1(str(path)))


def require_roots_alone(option: str, folder: Path) -> None:
    """Whoever can replace the folder, or anything in it, can have root run what they like."""
    for path in filter(Path.exists, {folder, *folder.parents, *folder.resolve().parents}):
        info = path.stat()
        # Debian has long given /usr/local to the group staff, which it counts as root.
        by_group = info.st_mode & stat.S_IWGRP and info.st_gid != 0 and path.parts[1:3] != ("usr", "local")
        shared = by_group or info.st_mode & stat.S_IWOTH
        like_tmp = info.st_mode & stat.S_ISVTX and path != folder
        if info.st_uid != 0 or (shared and not like_tmp):
            raise Refused(
                f"spot_watcher_{option}: a user other than root can change {path}, and the watcher runs as root. "
                "Choose another directory, or fix this one with chown root and chmod go-w."
            )


def find_python(module: AnsibleModule) -> dict[str, Any]:
    # The unversioned name outlives an upgrade of the distribution, and is the one that its boto3 package serves.
    names = [module.params["python"]] if module.params["python"] else ["/usr/bin/python3", sys.executable]
    probe = inspect.getsource(packages)
    questions = f"{probe}\nprint(sys.version_info >= (3, 9))"
    for name in names:
        path = name if os.path.isabs(name) else module.get_bin_path(name)
        if path and os.path.isfile(path) and os.access(path, os.X_OK):
            answers = module.run_command([path, "-IS", "-c", questions], expand_user_and_vars=False)[1].split()
            if answers[1:] == ["True"]:
                if re.search(r"\s", path):
                    raise Refused(f"spot_watcher_python: a #! line cannot hold the space in {path!r}.")
                return {"python": path, "has_boto3": answers[0] == "True", "boto3_probe": probe}
    raise Refused(f"spot_watcher_python: found no Python 3.9 or later at {' or '.join(names)}.")


def ask_systemd(module: AnsibleModule) -> dict[str, bool]:
    service = module.params["service"]
    systemctl = service != "none" and module.get_bin_path("systemctl")
    # With no running systemd, and in a chroot, this prints no states.
    states = module.run_command([systemctl, "is-active", *WATCHER_UNITS])[1].split() if systemctl else []
    booted = len(states) == len(WATCHER_UNITS)
    if module.params["state"] == "present" and service != "none":
        if os.geteuid() != 0:
            raise Refused("Installing the watcher's units needs root. Set become: true, or spot_watcher_service: none.")
        if not systemctl:
            raise Refused("This host has no systemd. Set spot_watcher_service: none, and run the watcher yourself.")
        if service == "started" and not booted:
            raise Refused("systemd is not running here. For an image build, set spot_watcher_service: enabled.")
    in_order = BOOT_LINK.is_symlink() and not RESTART_DUE.exists()
    return {
        "booted": booted,
        "installed": (UNIT_DIR / WATCHER_UNITS[0]).exists(),
        "running": booted and states[0] not in ("inactive", "failed"),
        "settled": service == "none" or (in_order and (service == "enabled" or set(states) == {"active"})),
    }


def ours_in(folder: Path, patterns: tuple[str, ...], **subfolders: tuple[str, ...]) -> list[Path]:
    """The whole folder if it holds only our files, or else just those: the user may keep more there."""
    if not folder.is_dir():
        return [] if os.path.lexists(folder) else [folder]
    ours = [path for pattern in patterns for path in folder.glob(pattern)]
    ours += [path for name, inside in subfolders.items() for path in ours_in(folder / name, inside)]
    found = set(folder.iterdir())
    alone = found <= set(ours) and (found or folder.name == "spot-watcher")
    return [folder] if alone and not folder.is_mount() and not folder.is_symlink() else ours


def outline(path: str) -> dict[str, Any]:
    """What the controller needs of a file in conf.d to check the order of hooks. The rest may hold secrets."""
    try:
        part = json.loads(Path(path).read_bytes())
        hooks = [{"name": hook["name"], "after": hook.get("after"), "command": "true"} for hook in part["hooks"]]
        return {"priority": part.get("priority"), "hooks": hooks}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Refused(f"{path} is not a file of spot_hooks; remove it, or write it with that module.") from None


def read_folders(module: AnsibleModule) -> dict[str, Path]:
    folders = {option: Path(module.params[option]) for option in ("bin_dir", "config_dir", "state_dir")}
    for option, folder in folders.items():
        if not folder.is_absolute() or not str(folder).isprintable():
            raise Refused(f"spot_watcher_{option}: {module.params[option]!r} is not an absolute path.")
        if os.path.lexists(folder) and not folder.is_dir():
            raise Refused(f"spot_watcher_{option}: {folder} is not a folder.")
    if module.params["service"] != "none" and re.search(r"""["'\\]""", str(folders["bin_dir"])):
        raise Refused("spot_watcher_bin_dir: systemd runs no program with a quote or a backslash in its path.")
    return folders


def survey(module: AnsibleModule) -> dict[str, Any]:
    present = module.params["state"] == "present"
    with_units = module.params["service"] != "none"
    folders = read_folders(module)
    bin_dir, config_dir, state_dir = folders.values()
    program, config = bin_dir / "spot-watcher", config_dir / "config.json"
    if os.geteuid() == 0 and (present or program.exists()):
        for option, folder in folders.items():
            require_roots_alone(option, folder)

    link = Path(layout.SUDO_LINK)
    paths = {
        "program": program,
        "config": config,
        "state_dir": state_dir,
        "restart_due": RESTART_DUE,
        "sudo_link": link,
    }
    result: dict[str, Any] = {
        "paths": {"run_dir": str(RUN_DIR) if with_units else None, **{key: str(path) for key, path in paths.items()}},
        "systemd": ask_systemd(module),
    }
    if present:
        return {
            **result,
            **find_python(module),
            "owner": str(os.geteuid()),
            "missing_dirs": [str(folder) for folder in (bin_dir, config_dir) if not folder.is_dir()],
            "checksums": {"program": checksum(module, program, 0o755), "config": checksum(module, config, 0o600)},
            "unit_checksums": {name: checksum(module, UNIT_DIR / name, 0o644) for name in WATCHER_UNITS if with_units},
            "lacks_sudo_link": with_units and layout.lacks_sudo_link(str(program)),
            "parts": {name: outline(path) for name, path in layout.part_files(str(config_dir)).items()},
        }
    # Some of these may appear only when `undo` runs.
    parts = {layout.PARTS_DIR: (f"*{layout.PART_ENDING}",)}
    removable = [program, *ours_in(config_dir, (config.name,), **parts), *ours_in(state_dir, STATE, **STATE_FOLDERS)]
    # The updates of Terraform's `bootstrap` stop first, or they could put the watcher back.
    units = [name for name in (*UPDATE_UNITS, *WATCHER_UNITS) if with_units and (UNIT_DIR / name).exists()]
    if with_units:
        removable += [BOOT_LINK, UPDATE_LINK, *(UNIT_DIR / name for name in units), RUN_DIR, RESTART_DUE]
        removable += [Path(layout.UPDATE_DIR), *Path("/run/systemd/system").glob("*.d/*spot-watcher-*.conf")]
        removable += [link] if link.is_symlink() and link.readlink() == program else []
    return {
        **result,
        "installed_units": units,
        "can_undo": program.exists() and config.exists(),
        "drained": any((state_dir / name).exists() for name in NOTICES),
        "removable": list(map(str, removable)) if any(map(os.path.lexists, removable)) else [],
    }


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["present", "absent"], "required": True},
            "service": {"type": "str", "choices": ["started", "enabled", "none"], "required": True},
            "python": {"type": "path"},
            "bin_dir": {"type": "path", "required": True},
            "config_dir": {"type": "path", "required": True},
            "state_dir": {"type": "path", "required": True},
            "config": {"type": "dict", "no_log": True},
        },
        supports_check_mode=True,
    )
    try:
        module.exit_json(changed=False, **survey(module))
    except Refused as error:
        module.fail_json(msg=str(error))
    except OSError as error:
        module.fail_json(msg=f"Cannot look at {error.filename}: {error.strerror}.")


if __name__ == "__main__":
    main()
