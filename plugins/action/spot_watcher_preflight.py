"""The controller's half of spot_watcher_preflight: validates the config and builds what the role copies."""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from ..plugin_utils._as_typed import Spellings
from ..plugin_utils._bundle import build
from ..plugin_utils._role_variables import PREFIX, drop_omitted, refuse_misspelt, used_by
from ..plugin_utils._watcher.config.settings import MAX_BYTES, READERS, parse
from ..plugin_utils._watcher.errors import ConfigError
from ..plugin_utils._watcher.system.systemctl import is_pattern


def _stage(data: bytes) -> str:
    """Save `data`, named by its SHA-1, in the private folder that Ansible deletes on exit.

    Handing the role a path keeps secrets out of task results, and away from another round of templating.
    """
    path = os.path.join(constants.DEFAULT_LOCAL_TMP, hashlib.sha1(data, usedforsecurity=False).hexdigest())
    if not os.path.exists(path):
        with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP, delete=False) as file:
            file.write(data)
        os.replace(file.name, path)
    return path


def _unit_word(word: str) -> str:
    """`word` as one word of a command line in a unit file. See systemd.service(5)."""
    return '"{}"'.format(word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))


def _to_json(settings: dict[str, Any]) -> str:
    given = {key: value for key, value in settings.items() if value not in (None, "")}
    for key, value in given.items():
        # Before 2.19, ansible-core turns a whole variable into text if there is a date anywhere in it.
        if isinstance(value, str) and "datetime.date" in value:
            raise ConfigError(f"{key}: YAML read a value such as 2024-05-01 as a date; put it in quotes")
    try:
        # str() decrypts the vaulted values of older ansible-core, and spells out dates.
        text = json.dumps(given, indent=2, default=str) + "\n"
    except TypeError:
        raise ConfigError("YAML read a key as a date; put it in quotes") from None
    if len(text) > MAX_BYTES:
        raise ConfigError(f"the config is larger than {MAX_BYTES >> 20} MiB; put long scripts in files")
    return text


def _prepare(host: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    paths = host["paths"]
    text = _to_json({**settings, "state_dir": paths["state_dir"], "run_dir": paths["run_dir"]})
    config = parse(json.loads(text))

    built = {"program": _stage(build(host["python"])), "config": _stage(text.encode())}
    same_files = host["checksums"] == {name: os.path.basename(path) for name, path in built.items()}
    lacks_boto3 = config.needs_aws and not host["has_boto3"]
    return {
        "built": built,
        "lacks_boto3": lacks_boto3,
        "up_to_date": same_files and host["systemd"]["settled"] and not lacks_boto3,
        "drained_units": [unit for unit in config.units if not is_pattern(unit)],
        "stop_timeout": config.stop_timeout,
        # systemd expands $ in arguments, but not in the program's own path.
        "quoted": {"program": _unit_word(paths["program"]), "config": _unit_word(paths["config"].replace("$", "$$"))},
    }


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        arguments = dict(self._task.args)
        settings = arguments.pop("config", None) or {}
        try:
            result.update(self._execute_module(module_args=arguments, task_vars=task_vars))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        if result.get("failed") or arguments.get("state") == "absent":
            return result
        try:
            return {**result, **_prepare(result, self._as_meant(settings, arguments, task_vars or {}))}
        except ConfigError as error:
            return {"failed": True, "changed": False, "msg": f"Invalid spot_watcher settings: {error}"}

    def _as_meant(self, settings: dict[str, Any], options: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        known = [f"{PREFIX}{name}" for name in {"hooks", *READERS, *options, "python", "boto3_package"} - {"run_dir"}]
        used = used_by(known, variables)
        refuse_misspelt(
            [name for name in variables if str(name).lower().startswith("spot") and name not in used], known
        )
        settings = drop_omitted(settings, variables.get("omit"))
        return dict(Spellings(used.values(), self._read).restore(settings))

    def _read(self, path: str) -> str | None:
        if not os.path.isfile(path):
            return None
        plain = self._loader.get_real_file(path)  # which decrypts a vaulted file
        try:
            with open(plain, encoding="utf-8") as file:
                return file.read()
        finally:
            self._loader.cleanup_tmp_file(plain)
