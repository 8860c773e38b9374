"""Whether a drill could cost the host: Auto Scaling replaces one that fails its load balancer's health checks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from ....module_utils._spot.imds import Imds, ImdsError
from ....module_utils._spot.notices import read_lifecycle_state
from ..actions.base import Finding
from ..config.settings import Config
from ..context import Context
from ..system.aws import Group
from .probes import Probe, run_all

REPLACED = "would_be_replaced"
SECONDS = 8
CURES = ("HealthCheck", "ReplaceUnhealthy")  # Suspending either of these processes keeps the host.
UNSEEN = (
    "cannot read this host's Auto Scaling group ({}). If it uses ELB health checks, a drill may get the host replaced"
)


def risks(config: Config) -> list[Finding]:
    """An error if the group would replace this host, and a warning if it is in one that cannot be seen."""
    with suppress(ImdsError):
        if read_lifecycle_state(Imds(config.imds_endpoint)) != "InService":
            return []
    (outcome,) = run_all([Probe(partial(_look, Context(imds_endpoint=config.imds_endpoint)), SECONDS)])
    return [
        each if each.code == REPLACED else Finding("group_unseen", UNSEEN.format(each.message), "warning")
        for each in outcome.findings
    ]


def _look(context: Context) -> Iterator[Finding]:
    group = Group(context)
    settings = group.settings() if group.state() == "InService" else {}
    checks = {word.strip() for word in settings.get("HealthCheckType", "").split(",")}
    suspended = {process["ProcessName"] for process in settings.get("SuspendedProcesses", ())}
    if checks & {"ELB", "VPC_LATTICE"} and suspended.isdisjoint(CURES):
        advice = "suspend its ReplaceUnhealthy process for the drill, or use --force"
        yield Finding(
            REPLACED, f"{group.name} uses ELB health checks, so it may replace this host for a drill; {advice}"
        )
