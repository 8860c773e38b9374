"""Which Spot requests a task means, from ids and filters as people write them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from .ec2 import Filters
from .status_codes import Request, parse_request

REQUEST_ID, INSTANCE_ID = "spot-instance-request-id", "instance-id"
# Filters whose values never hold a comma or a space, so `open, active` can only mean two values.
WORD_FILTERS = (
    *(REQUEST_ID, INSTANCE_ID, "state", "status-code", "type"),
    *("launch.instance-type", "launched-availability-zone"),
)


def _words(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(word for item in items for word in item.lower().replace(",", " ").split()))


def parse_ids(option: str, items: list[str] | None, prefix: str) -> list[str]:
    ids = _words(filter(None, items or ()))
    for word in ids:
        # EC2 would read * and ? in an id as wildcards.
        if not re.fullmatch(rf"{prefix}[\w-]+", word):
            raise ValueError(f"{option} takes whole ids that start with {prefix}, not {word!r}.")
    return ids


def _filter_values(name: str, value: object) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _filter_values(name, item)]
    if isinstance(value, bool):
        # Terraform writes a boolean tag as true and Ansible as True, and EC2 tells them apart.
        return [str(value).lower(), str(value)] if name.startswith("tag") else [str(value).lower()]
    if isinstance(value, (str, int, float)):
        return [str(value)]
    raise ValueError(f"The filter {name} needs text, a number, a boolean or a list of those, not {value!r}.")


def parse_filters(filters: dict[str, object] | None) -> Filters:
    parsed = {}
    for key, value in (filters or {}).items():
        name = key if key.startswith("tag:") else key.strip().replace("_", "-")
        values = _filter_values(name, value)
        parsed[name] = _words(values) if name in WORD_FILTERS else values
    return parsed


class Selection:
    """The requests that a task selects. `look` brings `requests` and `missing` up to date."""

    def __init__(
        self, request_ids: list[str] | None, instance_ids: list[str] | None, filters: dict[str, object] | None
    ) -> None:
        # An empty list of ids is usually a computed one. It means no requests, not all of them.
        self.by_id = request_ids is not None or instance_ids is not None
        self._request_ids = parse_ids("request_ids", request_ids, "sir-")
        self._instance_ids = parse_ids("instance_ids", instance_ids, "i-")
        self._filters = parse_filters(filters)
        self._owners: dict[str, str] = {}  # instance id -> request id, which outlives the link between them
        self._followed: dict[str, None] = {}
        self.ids = self._request_ids + self._instance_ids
        self.requests: dict[str, Request] = {}
        self.missing: list[str] = []
        self.vanished: list[str] = []

    def look(self, describe: Callable[[Filters], Iterable[dict[str, Any]]]) -> None:
        """A request, once selected, stays so: `state: open` must not lose it at the moment it is fulfilled."""

        def fetch(filters: Filters) -> dict[str, Request]:
            return {request.id: request for request in map(parse_request, describe(filters))}

        if self.by_id:
            found = fetch({REQUEST_ID: list(dict.fromkeys([*self._request_ids, *self._owners.values()]))})
            launched = fetch({INSTANCE_ID: [name for name in self._instance_ids if name not in self._owners]})
            self._owners.update(
                {request.instance_id: name for name, request in launched.items() if request.instance_id}
            )
            found.update(launched)
            asked = [self._owners.get(name, name) for name in self.ids]
            matches = [name for name in asked if name in found and name not in self._followed]
            if self._filters and matches:
                # Filtering in a call of its own keeps an id that exists, but does not match, out of `missing`.
                narrowed = fetch({REQUEST_ID: matches, **self._filters})
                matches = [name for name in matches if name in narrowed]
            self.missing = [name for name, request_id in zip(self.ids, asked) if request_id not in found]
        else:
            found = fetch(self._filters)
            matches = sorted(found)
            found.update(fetch({REQUEST_ID: [name for name in self._followed if name not in found]}))
            self.missing = [name for name in self._followed if name not in found]
        self._followed.update(dict.fromkeys(matches))
        self.requests = {name: found[name] for name in self._followed if name in found}
        self.vanished = [name for name in self.missing if self._owners.get(name, name) in self._followed]
