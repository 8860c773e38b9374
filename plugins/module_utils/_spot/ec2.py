"""The EC2 API: connecting as amazon.aws does, and reading Spot requests."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Iterator
from typing import Any

try:
    import boto3
    from botocore import exceptions
    from botocore.config import Config
    from botocore.parsers import ResponseParserError
except ImportError:
    HAS_BOTO3 = False
else:
    HAS_BOTO3 = True

# Connection option -> the variables that stand in for it, as in amazon.aws.
VARIABLES = {
    "access_key": ["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"],
    "secret_key": ["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"],
    "session_token": ["AWS_SESSION_TOKEN"],
    "profile": ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"],
    "region": ["AWS_REGION", "AWS_DEFAULT_REGION"],
    "endpoint_url": ["AWS_URL"],
    "aws_ca_bundle": ["AWS_CA_BUNDLE"],
}
MAX_FILTER_VALUES = 200  # In one call, over all filters. One more gives FilterLimitExceeded.
THROTTLED = ("RequestLimitExceeded", "Throttling", "ThrottlingException")
BAD_CREDENTIALS = ("AuthFailure", "InvalidClientTokenId", "SignatureDoesNotMatch", "ExpiredToken", "RequestExpired")

Filters = dict[str, list[str]]


class Ec2Error(Exception):
    """EC2 could not be asked, or refused. The message is ready for the user."""


def _from_environment(name: str) -> str | None:
    return next(filter(None, (os.environ.get(variable, "").strip() for variable in VARIABLES[name])), None)


def _credentials(options: dict[str, str | None]) -> tuple[str | None, list[str | None]]:
    """The profile or the keys. What the task names beats what the environment holds."""
    access_key, secret_key, token = options["access_key"], options["secret_key"], options["session_token"]
    own_keys = access_key not in (None, _from_environment("access_key"))
    if options["profile"] and own_keys:
        raise Ec2Error("Give either profile or access_key and secret_key, not both.")
    if options["profile"] or not (access_key or secret_key):
        return options["profile"] or _from_environment("profile"), [None, None, None]
    if not (access_key and secret_key):
        raise Ec2Error("The credentials are incomplete: give both access_key and secret_key.")
    foreign_token = own_keys and token == _from_environment("session_token")
    return None, [access_key, secret_key, None if foreign_token else token]


def connect(params: dict[str, Any]) -> Any:
    """An EC2 client for a module's connection options."""
    options = {name: (params[name] or "").strip() or None for name in VARIABLES}
    profile, (access_key, secret_key, session_token) = _credentials(options)
    try:
        config = Config(connect_timeout=5, retries={"mode": "standard"}).merge(Config(**params["aws_config"] or {}))
    except (TypeError, ValueError, exceptions.BotoCoreError) as error:
        raise Ec2Error(f"aws_config is not valid: {error}") from None
    try:
        return boto3.session.Session(profile_name=profile).client(
            "ec2",
            region_name=options["region"],
            endpoint_url=options["endpoint_url"],
            verify=params["validate_certs"] and options["aws_ca_bundle"],
            aws_access_key_id=access_key,
            aws_secret_access_key=secret_key,
            aws_session_token=session_token,
            config=config,
        )
    except exceptions.NoRegionError:
        raise Ec2Error("No AWS Region is set: give the region option, or set AWS_REGION.") from None
    except (ValueError, exceptions.BotoCoreError) as error:
        raise Ec2Error(f"Cannot set up the AWS connection: {error}") from None


def split_filters(filters: Filters) -> Iterator[Filters]:
    """Filters small enough for one call each, which together match what `filters` does."""
    if not all(filters.values()):
        return  # EC2 would ignore a filter with no values, and so match everything.
    total = sum(map(len, filters.values()))
    if total <= max(MAX_FILTER_VALUES, len(filters)):
        yield filters
        return
    name, values = max(filters.items(), key=lambda item: len(item[1]))
    room = MAX_FILTER_VALUES - (total - len(values))
    size = room if room >= MAX_FILTER_VALUES // 2 else len(values) // 2
    for start in range(0, len(values), size):
        yield from split_filters({**filters, name: values[start : start + size]})


def _error_code(error: Exception) -> str:
    return str(error.response.get("Error", {}).get("Code", "")) if isinstance(error, exceptions.ClientError) else ""


def _is_outage(error: Exception) -> bool:
    if isinstance(error, exceptions.ClientError):
        return bool(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500)
    return isinstance(error, (exceptions.ConnectionError, exceptions.HTTPClientError))


def _sentence(error: Exception, region: str) -> str:
    code = _error_code(error)
    if isinstance(error, exceptions.NoCredentialsError):
        return "No AWS credentials were found: give profile, or access_key and secret_key, or use an instance role."
    if code == "UnauthorizedOperation":
        return f'These credentials need the IAM action ec2:DescribeSpotInstanceRequests on "*" in {region}.'
    if code in BAD_CREDENTIALS:
        return (
            f"EC2 in {region} rejected the credentials ({code}): check that they are current and made for "
            "this Region's partition, and that the clock is right."
        )
    if code in THROTTLED:
        return f"EC2 in {region} kept throttling the calls ({code}): ask once for all hosts, with run_once."
    return f"Cannot read Spot requests in {region}: {error}"


class SpotApi:
    """Reads Spot requests, riding out throttling until the monotonic clock reaches `give_up_at`."""

    def __init__(self, client: Any, give_up_at: float) -> None:
        self._client = client
        self._give_up_at = give_up_at
        self._has_answered = False

    def describe(self, filters: Filters) -> Iterator[dict[str, Any]]:
        # Ids go in filters too: as SpotInstanceRequestIds, one unknown id would fail the whole call.
        for part in split_filters(filters):
            query = {"Filters": [{"Name": name, "Values": values} for name, values in part.items()], "MaxResults": 1000}
            while True:
                page = self._page(query)
                if "SpotInstanceRequests" not in page:
                    raise Ec2Error("The endpoint's reply is not EC2's: check endpoint_url and any proxy.")
                yield from page["SpotInstanceRequests"]
                if not page.get("NextToken"):
                    break
                query["NextToken"] = page["NextToken"]

    def _page(self, query: dict[str, Any]) -> Any:
        """botocore's own retries last seconds. These go on, and keep the pages already read."""
        pause = 1.0
        while True:
            try:
                page = self._client.describe_spot_instance_requests(**query)
            except (exceptions.ClientError, exceptions.BotoCoreError, ResponseParserError) as error:
                left = self._give_up_at - time.monotonic()
                # An endpoint that has never answered is more likely wrong than down.
                if left <= 0 or not (_error_code(error) in THROTTLED or (self._has_answered and _is_outage(error))):
                    raise Ec2Error(_sentence(error, self._client.meta.region_name)) from None
                time.sleep(min(random.uniform(pause / 2, pause), left))
                pause = min(pause * 2, 20)
            else:
                self._has_answered = True
                return page
