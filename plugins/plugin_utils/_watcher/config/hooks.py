"""A hook: one action, and when and how it runs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from .. import values
from ..actions.base import Action, Unusable
from ..actions.job import Job
from ..actions.registry import ACTIONS, action_class
from ..actions.spawn import Setting
from ..errors import ConfigError, Failed, HookCannotWork
from ..events import DEFAULT_EVENTS, event_name
from ..values import Fields, within

MAX_HOOKS = 250  # Each running hook takes two of the 1,024 open files that a service gets.
MAX_NAME = 100
RETRY_PAUSE = 1.0
PROGRAMS = ("command", "shell")
KEYS: tuple[str, ...] = ("name", *ACTIONS, "events", "after", "timeout", "reserve", "start_at_seconds_left", "retries")
KEYS += ("user", "env", "chdir", "undo", "drill")


class Hook(NamedTuple):
    name: str
    kind: str
    action: Action
    events: tuple[str, ...]
    after: tuple[str, ...]
    timeout: float | None
    reserve: float | None  # If it is unset, the planner gives the hook a fair share.
    start_at_seconds_left: float | None
    retries: int
    setting: Setting
    undo: Action | None
    in_drills: bool
    raw: dict[str, Any]  # as written, with `after` spelt out: a drain keeps its own copy of the plan

    @property
    def undone_last(self) -> bool:
        """An `undo` of the user's own keeps its place in the order."""
        return self.action.undone_last and not self.undo

    def perform(self, job: Job) -> None:
        self._prepare(job)
        for tries_left in reversed(range(self.retries + 1)):
            try:
                return job.patiently(partial(self.action.run, job))
            except Failed as error:
                if not tries_left or job.seconds_left < 0.1:
                    raise
                job.say(f"{error}; trying again")
                job.retrying = True
                job.sleep(min(RETRY_PAUSE, job.seconds_left / (tries_left + 1)))
        return None

    def reverse(self, job: Job) -> None:
        self._prepare(job)
        job.own_undo = bool(self.undo)
        try:
            if job.undo_data:
                job.patiently(partial(self.action.undo, job))
        finally:
            if self.undo:
                job.patiently(partial(self.undo.run, job))
        if job.undo_data:
            job.patiently(partial(self.action.confirm, job))

    def _prepare(self, job: Job) -> None:
        if self.kind not in PROGRAMS:
            job.began = True
            os.environ.update(self.setting.env)  # This is the supervisor's process, not the watcher's.


def parse_hook(raw: Any, previous: Sequence[str] = (), stored: bool = False) -> Hook:
    fields = Fields(raw, KEYS)
    name = fields.need("name", values.line)
    if len(name) > MAX_NAME:
        raise ConfigError(f"name: the longest is {MAX_NAME} characters")
    kinds = [kind for kind in ACTIONS if kind in fields] or [kind for kind in ACTIONS if kind in raw]
    if len(kinds) != 1:
        raise ConfigError(
            f"give exactly one action, not {' and '.join(kinds) or 'none'}; choose from {', '.join(ACTIONS)}"
        )
    setting = Setting(
        fields.get("user", values.line, None),
        fields.get("env", values.environment, {}),
        fields.get("chdir", values.path, None),
    )

    def read_action(kind: str, value: Any) -> Action:
        try:
            return action_class(kind)(value, setting)
        except HookCannotWork as error:
            if not stored:
                raise
            return Unusable(str(error))

    with within(kinds[0]):
        action = read_action(kinds[0], raw[kinds[0]])
    undo = fields.get("undo", lambda value: read_action("command" if isinstance(value, list) else "shell", value), None)
    if setting.chdir and kinds[0] not in PROGRAMS and not undo:
        raise ConfigError(f"chdir applies to command, shell and undo, not to {kinds[0]}")
    if setting.user and not action.takes_user and not undo:
        raise ConfigError(f"user applies to command, shell, undo and units, not to this {kinds[0]}")
    after = () if raw.get("after") is False else fields.get("after", values.each(values.line), tuple(previous))
    return Hook(
        name=name,
        kind=kinds[0],
        action=action,
        events=fields.get("events", _events, DEFAULT_EVENTS),
        after=after,
        timeout=fields.get("timeout", values.duration_from(0.1), None),
        reserve=fields.get("reserve", values.duration, None),
        start_at_seconds_left=fields.get("start_at_seconds_left", values.duration, None),
        retries=fields.get("retries", values.integer(0, 1000), 0),
        setting=setting,
        undo=undo,
        in_drills="drill" not in fields or fields.need("drill", _in_drills),
        raw={**raw, "after": list(after)},
    )


def _in_drills(value: Any) -> bool:
    return value if isinstance(value, bool) else values.choice("value", ["skip", "run"])(value) == "run"


def _events(value: Any) -> tuple[str, ...]:
    return values.each(event_name, least=1)(value.split(",") if isinstance(value, str) else value)


def parse_hooks(value: Any, stored: bool = False) -> tuple[Hook, ...]:
    written = values.items(value)
    if len(written) > MAX_HOOKS:
        raise ConfigError(f"there are {len(written)} hooks, and the most is {MAX_HOOKS}")
    hooks: dict[str, Hook] = {}
    previous: list[str] = []
    for number, raw in enumerate(written, 1):
        name = raw.get("name") if isinstance(raw, Mapping) else None
        with within(f"hook {str(name)[:MAX_NAME]!r}" if isinstance(name, str) else f"hook {number}"):
            hook = parse_hook(raw, previous, stored)
            if hook.name in hooks:
                raise ConfigError("another hook has this name")
        hooks[hook.name] = hook
        previous = [hook.name]
    for hook in hooks.values():
        for name in hook.after:
            if name not in hooks:
                with within(f"hook {hook.name!r}: after"):
                    raise values.unknown("hook", name, hooks)
    try:
        in_order(list(hooks.values()))
    except CycleError as error:
        cycle = " waits for ".join(map(repr, reversed(error.args[1])))
        raise ConfigError(
            f"the hooks form a cycle: {cycle} (with no `after`, a hook waits for the one above it)"
        ) from None
    return tuple(hooks.values())


def in_order(hooks: Sequence[Hook]) -> list[Hook]:
    """Each hook after all that it waits for."""
    by_name = {hook.name: hook for hook in hooks}
    order = TopologicalSorter({hook.name: hook.after for hook in hooks}).static_order()
    return [by_name[name] for name in order if name in by_name]
