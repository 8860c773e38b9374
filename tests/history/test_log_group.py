"""Reading the period and the log group as people write them, and reading the log group itself."""

import boto3
import pytest
from botocore.config import Config

from plugins.module_utils._spot import aws, log_group
from plugins.module_utils._spot.log_group import parse_log_group, parse_since, read_lines
from plugins.module_utils._spot.times import parse_time
from tests.modules.unit.conftest import Clock
from tests.support.ec2_logs import GROUP, THROTTLE, Logs

NOW = parse_time("2027-01-09T00:00:00Z")
ARN = f"arn:aws-cn:logs:cn-north-1:123456789012:log-group:{GROUP}"


@pytest.mark.parametrize(
    "written",
    [
        *("7d", " 7 Days\n", "7\xa0days", "1w", "168h", "6d 24h", "6 days, 24 hours", "7 days ago", "last 7 days"),
        *("-7d", "7.0d", "10080m", "2027-01-02", "2027-01-02 00:00", "2027-01-02 00:00 UTC", "2027-01-02t00:00:00z"),
        *("2027-01-02T01:00+01:00", "2027-01-01 19:00:00 -0500", "2027-01-02 00:00:00.000+00:00", "2027/01/02"),
    ],
)
def test_a_week_ago_has_many_spellings(written):
    assert parse_since(written, NOW) == NOW - 7 * 86400


@pytest.mark.parametrize("written", ["7", "", "1M", "1 month", "1,5d", "01/02/2027", "2027-02-30", "yesterday", "7d!"])
def test_a_period_that_could_be_misread_is_refused(written):
    with pytest.raises(ValueError, match=r"^since takes a length with its unit"):
        parse_since(written, NOW)


@pytest.mark.parametrize("written", ["0d", "2027-01-10"])
def test_a_period_must_begin_in_the_past(written):
    with pytest.raises(ValueError, match="must lie in the past"):
        parse_since(written, NOW)


def test_a_log_group_is_a_name_or_an_arn():
    assert parse_log_group(f" {GROUP}\n") == (GROUP, None, None)
    assert parse_log_group(ARN) == parse_log_group(f"{ARN}:*") == (GROUP, ARN, "cn-north-1")
    with pytest.raises(ValueError, match="takes a name such as"):
        parse_log_group(f'"{GROUP}"')


@pytest.fixture
def logs():
    with Logs(list("abcdef"), page_size=2) as server:
        yield server


@pytest.fixture
def read(logs, monkeypatch):
    clock = Clock()
    for module in (aws, log_group):
        monkeypatch.setattr(module, "time", clock)
    client = boto3.client("logs", endpoint_url=logs.endpoint, config=Config(retries={"total_max_attempts": 1}))
    return lambda name=GROUP: "".join(read_lines(aws.Api(client, 60), parse_log_group(name), 1234.5))


def test_every_page_is_read_however_long_throttling_makes_it(read, logs):
    logs.script = [None, *[*[THROTTLE] * 6, None] * 3]
    assert read(ARN) == "abcdef"
    assert logs.calls[0]["query"] == {"logGroupIdentifier": ARN, "startTime": 1234500}


@pytest.mark.parametrize(
    ("script", "sentence"),
    [
        (
            [(400, "AccessDeniedException", "No")],
            f"need the IAM action logs:FilterLogEvents on the log group {GROUP} in",
        ),
        ([(400, "AccessDeniedException", "not authorized to perform: kms:Decrypt")], "kms:Decrypt on the key of the"),
        ([(400, "UnrecognizedClientException", "No")], "CloudWatch Logs in us-east-1 rejected the credentials"),
        ([(400, "ResourceNotFoundException", "No")], f"Cannot find the log group {GROUP} in us-east-1: check its name"),
        ([None, None, *[THROTTLE] * 50], "kept throttling"),
    ],
)
def test_a_refusal_is_one_sentence_and_never_half_a_history(read, logs, script, sentence):
    logs.script = script
    with pytest.raises(aws.AwsError, match=sentence):
        read()


def test_a_web_server_is_not_taken_for_an_empty_week(read, logs):
    logs.describe = lambda query: {"hello": "world"}
    with pytest.raises(aws.AwsError, match="is not CloudWatch Logs"):
        read()
