"""When each hook may start and by when it must be gone. Pure: all times are seconds on one line."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..actions.job import GRACE
from ..config.hooks import Hook, in_order

MIN_WINDOW = 10.0
MIN_RESERVE = 1.0  # A hook with no time at all would not get its turn.


def window(seconds_left: float, margin: float) -> float:
    return max(seconds_left - margin, MIN_WINDOW)


def reserve(hook: Hook) -> float:
    return max(hook.reserve, MIN_RESERVE)


class Plan:
    """The order of those `hooks` that are in `names`. The others pass on their own `after`."""

    def __init__(self, hooks: Sequence[Hook], names: Collection[str]) -> None:
        self.waits_for: dict[str, set[str]] = {}
        ordered = in_order(hooks)
        for hook in ordered:
            self.waits_for[hook.name] = set().union(
                *({name} if name in names else self.waits_for.get(name, ()) for name in hook.after)
            )
        self.hooks = [hook for hook in ordered if hook.name in names]
        # For each hook, the reserves of the longest chain that waits for it.
        self.chain = {hook.name: 0.0 for hook in self.hooks}
        for hook in reversed(self.hooks):
            for name in self.waits_for[hook.name]:
                self.chain[name] = max(self.chain[name], self.need(hook))

    def need(self, hook: Hook) -> float:
        return reserve(hook) + self.chain[hook.name]

    def earliest(self, hook: Hook, deadline: float, end: float) -> float:
        """`start_at_seconds_left` holds a hook back, but never into its own reserve or another's."""
        if hook.start_at_seconds_left is None:
            return 0
        return min(deadline - hook.start_at_seconds_left, end - self.need(hook))

    def limit(self, hook: Hook, now: float, end: float) -> float:
        """The limit that the window sets. Reserves that do not fit shrink in proportion."""
        return end - self.chain[hook.name] * min(max(end - now, 0) / self.need(hook), 1)


class Slot(NamedTuple):
    name: str
    start: float
    limit: float


def worst_case(plan: Plan, deadline: float, end: float) -> list[Slot]:
    """What happens if every hook hangs and ignores SIGTERM."""
    slots: dict[str, Slot] = {}
    for hook in plan.hooks:
        start = max([0, plan.earliest(hook, deadline, end), *(slots[name].limit for name in plan.waits_for[hook.name])])
        own = start + hook.timeout + GRACE if hook.timeout else end
        slots[hook.name] = Slot(hook.name, start, min(own, plan.limit(hook, start, end)))
    return list(slots.values())
