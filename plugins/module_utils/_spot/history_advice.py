"""What to change, drawn only from the interruptions that were logged."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypedDict

from .history import History, Interruption
from .log_events import Hook
from .times import format_time

MAX_HOSTS = 10  # named in one piece of advice
MAX_ALIKE = 5  # pieces of advice with one code
MAX_QUOTE = 200
POOL_HITS = 5  # With fewer, that most were in one pool says little.


class Advice(TypedDict):
    code: str
    message: str
    count: int
    last: str
    instance_ids: list[str]


class HookRun(NamedTuple):
    interruption: Interruption
    hook: Hook


def hook_runs(found: Iterable[Interruption]) -> dict[str, list[HookRun]]:
    """By the hook's name."""
    runs = defaultdict(list)
    for each in found:
        for hook in each.report.hooks if each.report else ():
            if hook.counts:
                runs[hook.name].append(HookRun(each, hook))
    return runs


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _quote(text: str) -> str:
    return f'"{text[:MAX_QUOTE]}{"..." if text[MAX_QUOTE:] else ""}"'


def _advice(code: str, message: str, cases: Iterable[tuple[float, str]]) -> Advice:
    """Each case is a time and an instance id."""
    latest = sorted(cases, reverse=True)
    hosts = list(dict.fromkeys(name for _time, name in latest))[:MAX_HOSTS]
    return Advice(code=code, message=message, count=len(latest), last=format_time(latest[0][0]), instance_ids=hosts)


def _about(code: str, found: Sequence[Interruption], message: str) -> Iterator[Advice]:
    if found:
        yield _advice(code, message, ((each.time, each.instance_id) for each in found))


def _silences(history: History, found: Sequence[Interruption]) -> Iterator[Advice]:
    silent = [each for each in found if each.outcome in ("no_drain", "unfinished")]
    if not history.has_watchers:
        yield from _about(
            "no_reports",
            silent,
            "No watcher has reported to this log group, so it cannot show whether any host drained. Add drain_report "
            "to the events module's events, and give the hosts a watcher with an eventbridge target in its notify.",
        )
        return
    awake = [each for each in silent if each.action != "hibernate"]
    unstarted = [each for each in awake if each.outcome == "no_drain" and each.known]
    yield from _about(
        "no_watcher",
        unstarted,
        f"No drain was reported for {plural(len(unstarted), 'interruption')} of your hosts. The watcher was missing, "
        "stopped or could not reach EventBridge. Run spotdrain.ec2.check on hosts with the same image.",
    )
    unfinished = [each for each in awake if each.outcome == "unfinished"]
    yield from _about(
        "unfinished",
        unfinished,
        f"{plural(len(unfinished), 'drain')} started and never reported a complete run. The host may have died first, "
        "or a hook may have cut its network. Run a drill, and see that its report arrives.",
    )
    frozen = [each for each in silent if each.action == "hibernate" and each.known]
    yield from _about(
        "hibernated",
        frozen,
        f"{plural(len(frozen), 'hibernation')} came with no finished drain. Hibernation begins at once, so use stop or "
        "terminate for work that needs a drain.",
    )


def _not_ready(history: History, since: float) -> Iterator[Advice]:
    by_code: dict[str, dict[str, tuple[float, str]]] = defaultdict(dict)
    for name, complaint in history.not_ready.items():
        for code, message in complaint.findings if complaint.time >= since else ():
            by_code[code].setdefault(name, (complaint.time, message))
    for hosts in by_code.values():
        _time, latest = max(hosts.values())
        yield _advice(
            "not_ready",
            f"{plural(len(hosts), 'watcher')} found that a drain could not work: {_quote(latest)}. "
            "Fix that, and run spotdrain.ec2.check.",
            ((time, name) for name, (time, _message) in hosts.items()),
        )


def _hook(name: str, runs: Sequence[HookRun]) -> Iterator[Advice]:
    def share(some: Sequence[HookRun]) -> str:
        return f"in {len(some):,} of {plural(len(runs), 'drain')}"

    if failed := [run for run in runs if run.hook.status == "failed"]:
        ((detail, times),) = Counter(run.hook.detail for run in failed).most_common(1)
        how = f", {'' if times == len(failed) else f'in {times:,} of them '}with {_quote(detail)}" if detail else ""
        hint = "Each host's record has its output." if any(run.hook.output for run in failed) else ""
        hint = hint or "To keep its output, set output: true on the notification."
        message = f"The hook {_quote(name)} failed {share(failed)}{how}. {hint}"
        yield from _about("hook_failed", [run.interruption for run in failed], message)
    if cut := [run for run in runs if run.hook.went_wrong and run.hook.status != "failed"]:
        longest = max(run.hook.duration for run in cut)
        yield from _about(
            "hook_out_of_time",
            [run.interruption for run in cut],
            f"The hook {_quote(name)} ran out of time {share(cut)}, after at most {longest:.1f} s. "
            "Give it a larger reserve or timeout, or make it or the hooks before it faster.",
        )
    if lucky := [run for run in runs if run.hook.reserve_needed]:
        worst = max(lucky, key=lambda run: run.hook.reserve_needed or 0).hook
        yield from _about(
            "reserve",
            [run.interruption for run in lucky],
            f"The hook {_quote(name)} took longer than it is sure to get {share(lucky)}: up to {worst.duration:.1f} s, "
            f"against {worst.sure_seconds or 0:.1f} s. Set its reserve to {worst.reserve_needed:g}.",
        )


def _drains(found: Sequence[Interruption]) -> Iterator[Advice]:
    empty = [each for each in found if each.outcome == "drained" and each.report and not each.report.hooks]
    message = f"{plural(len(empty), 'drain')} ran no hook, and so saved nothing. Give those hosts a plan."
    yield from _about("no_hooks", empty, message)
    late = [each for each in found if (each.seconds_to_spare or 0) < 0]
    yield from _about(
        "late",
        late,
        f"{plural(len(late), 'drain')} ended after the deadline, when the host could already have been gone. "
        "Check that the watcher runs from boot and can read metadata.",
    )


def _pool(found: Sequence[Interruption]) -> Iterator[Advice]:
    pools = defaultdict(list)
    for each in found:
        if each.facts.instance_type and each.facts.availability_zone:
            pools[each.facts.instance_type, each.facts.availability_zone].append(each)
    placed = sum(map(len, pools.values()))
    for (kind, zone), hits in pools.items():
        if len(hits) >= POOL_HITS and 2 * len(hits) > placed:
            yield from _about(
                "pool",
                hits,
                f"{kind} in {zone} took {len(hits):,} of the {placed:,} interruptions whose pool is known. The log "
                "does not say how many hosts ran there. Allow more instance types and Availability Zones.",
            )


def _strangers(history: History, found: Sequence[Interruption]) -> Iterator[Advice]:
    strangers = [each for each in found if history.has_watchers and each.outcome == "no_drain" and not each.known]
    yield from _about(
        "unknown_hosts",
        strangers,
        f"{plural(len(strangers), 'warning')} came for hosts that never reported. They have no watcher, or belong to "
        "another fleet. Set instance_tags on the events module to tell which.",
    )


def _most_common(pieces: Iterable[Advice]) -> list[Advice]:
    kept: dict[str, list[Advice]] = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: (piece["code"], -piece["count"])):
        kept[piece["code"]].append(piece)
    return [piece for alike in kept.values() for piece in alike[:MAX_ALIKE]]


def advice(history: History, found: Sequence[Interruption], since: float) -> list[Advice]:
    """What lost work comes before what may lose it."""
    hooks = (piece for name, runs in hook_runs(found).items() for piece in _hook(name, runs))
    return [
        *_silences(history, found),
        *_most_common(_not_ready(history, since)),
        *_most_common(hooks),
        *_drains(found),
        *_pool(found),
        *_strangers(history, found),
    ]
