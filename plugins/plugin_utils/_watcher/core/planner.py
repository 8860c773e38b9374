"""When each hook may start and by when it must be gone. Pure: all times are seconds on one line."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ..actions.job import GRACE, working_time
from ..config.hooks import Hook, in_order

MIN_WINDOW = 10.0
MIN_RESERVE = 1.0  # A hook with no time at all would not get its turn.
FAIR_RESERVE = 15.0
SQUEEZED_RESERVE = 5.0
FAIR_PART = 1 / 3  # of the window, for the unset reserves along one chain


def window(seconds_left: float, margin: float) -> float:
    return max(seconds_left - margin, MIN_WINDOW)


class Order:
    """The order of those `hooks` that are in `names`. The others pass on their own `after`.

    So do those that have `begun`, since a hook that comes before one of them may have joined the run after it.
    """

    def __init__(self, hooks: Sequence[Hook], names: Collection[str], begun: Collection[str] = ()) -> None:
        self.waits_for: dict[str, set[str]] = {}
        ordered = in_order(hooks)
        for hook in ordered:
            passed_on = (self.waits_for.get(name, ()) for name in hook.after if name not in names or name in begun)
            self.waits_for[hook.name] = {name for name in hook.after if name in names}.union(*passed_on)
        self.hooks = [hook for hook in ordered if hook.name in names]

    def behind(self, weight: Callable[[Hook], float]) -> dict[str, float]:
        """For each hook, the weight of the heaviest chain that waits for it."""
        found = {hook.name: 0.0 for hook in self.hooks}
        for hook in reversed(self.hooks):
            for name in self.waits_for[hook.name]:
                found[name] = max(found[name], weight(hook) + found[hook.name])
        return found

    def through(self, weight: Callable[[Hook], float]) -> dict[str, float]:
        """For each hook, the weight of the heaviest chain that it is part of."""
        up_to: dict[str, float] = {}
        for hook in self.hooks:
            up_to[hook.name] = weight(hook) + max((up_to[name] for name in self.waits_for[hook.name]), default=0)
        return {name: up_to[name] + rest for name, rest in self.behind(weight).items()}


def _known_reserve(hook: Hook) -> float:
    """What the user set, or what its action knows that it needs. Otherwise 0."""
    if hook.reserve is not None:
        return max(hook.reserve, MIN_RESERVE)
    return hook.action.seconds + GRACE if hook.action.seconds else 0


def _reserves(order: Order, seconds: float) -> dict[str, float]:
    """Unset reserves share a third of the window, and never take what a set reserve needs."""
    known, set_by_user = order.through(_known_reserve), order.through(lambda hook: hook.reserve or 0)
    unset = order.through(lambda hook: not _known_reserve(hook))
    # The first hook of a chain takes nothing from any other.
    taking = order.through(lambda hook: not _known_reserve(hook) and bool(order.waits_for[hook.name]))

    def fair(hook: Hook) -> float:
        share = seconds * FAIR_PART / max(taking[hook.name], 1)
        left_over = (seconds - known[hook.name]) / unset[hook.name]
        if left_over < SQUEEZED_RESERVE:  # A wait that leaves too little for the work shrinks along with it.
            left_over = (seconds - set_by_user[hook.name]) / unset[hook.name]
        usable = hook.timeout + GRACE if hook.timeout else FAIR_RESERVE
        return max(min(FAIR_RESERVE, share, left_over, usable), MIN_RESERVE)

    return {hook.name: _known_reserve(hook) or fair(hook) for hook in order.hooks}


class Plan(Order):
    """`names` share a window of `seconds`. Hooks that have ended still count, so that the shares never move."""

    def __init__(
        self, hooks: Sequence[Hook], names: Collection[str], seconds: float, begun: Collection[str] = ()
    ) -> None:
        super().__init__(hooks, names, begun)
        self.reserves = _reserves(Order(hooks, {*names, *begun}) if begun else self, seconds)
        self.chain = self.behind(lambda hook: self.reserves[hook.name])

    def need(self, hook: Hook) -> float:
        return self.reserves[hook.name] + self.chain[hook.name]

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
    earliest: float  # It is held back until then, even if the hooks before it are quick.
    start: float
    limit: float
    sure: float  # seconds of work that it gets whatever the others do


def worst_case(plan: Plan, deadline: float, end: float) -> list[Slot]:
    """What happens if every hook hangs and ignores SIGTERM."""
    slots: dict[str, Slot] = {}
    for hook in plan.hooks:
        earliest = max(plan.earliest(hook, deadline, end), 0)
        start = max([earliest, *(slots[name].limit for name in plan.waits_for[hook.name])])
        limit, timeout = plan.limit(hook, start, end), hook.timeout or end
        sure = min(timeout, limit - start if hook.action.seconds else working_time(limit - start))
        slots[hook.name] = Slot(hook.name, earliest, start, min(start + timeout + GRACE, limit), sure)
    return list(slots.values())
