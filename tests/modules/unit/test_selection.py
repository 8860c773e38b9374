import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._spot.ec2 import split_filters
from plugins.module_utils._spot.selection import Selection
from tests.support.ec2 import spot_request

FLEET = [
    spot_request(1, tags={"Fleet": "web, blue", "Shard": "7", "Spot": "true"}, monitoring="true"),
    spot_request(2, "capacity-not-available", "open", tags={"Spot": "True", "my_key": "X"}),
    spot_request(3, "instance-terminated-by-price", "closed"),
]
ONE, TWO, THREE = (request["id"] for request in FLEET)


@pytest.fixture
def select(ec2, api):
    ec2.requests = FLEET

    def select(request_ids=None, instance_ids=None, filters=None):
        selection = Selection(request_ids, instance_ids, filters)
        selection.look(api.describe)
        return list(selection.requests), selection.missing

    return select


def test_no_ids_and_no_filters_select_every_page(ec2, select):
    ec2.page_size = 1
    assert select() == ([ONE, TWO, THREE], [])


def test_ids_that_ec2_does_not_know_are_missing_and_fail_nothing(select):
    found = select([THREE, "sir-gone", ONE], [FLEET[0]["instance"], "i-0dead"])
    assert found == ([THREE, ONE], ["sir-gone", "i-0dead"])


def test_ids_are_read_as_people_paste_them(select):
    assert select([f" {TWO.upper()}\n", f"{ONE}\t{THREE}, {TWO}", "", None]) == ([TWO, ONE, THREE], [])


@pytest.mark.parametrize("empty", [{"request_ids": []}, {"instance_ids": [""]}, {"filters": {"state": []}}])
def test_an_empty_list_selects_nothing(ec2, select, empty):
    assert select(**empty) == ([], [])
    assert not ec2.calls


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"state": "open"}, [TWO]),
        ({"state": ["open", "closed"]}, [TWO, THREE]),
        ({"state": "Open, closed"}, [TWO, THREE]),
        ({"status_code": "fulfilled"}, [ONE]),
        ({"tag:Fleet": "web, blue"}, [ONE]),
        ({"tag:my_key": "X"}, [TWO]),
        ({"tag:Shard": 7}, [ONE]),
        ({"tag:Shard": [7, 8.5]}, [ONE]),
        ({"tag:Spot": True}, [ONE, TWO]),
        ({"launch.monitoring-enabled": True}, [ONE]),
        ({"tag:Spot": True, "state": "open"}, [TWO]),
    ],
)
def test_filter_values_work_as_people_write_them(select, filters, expected):
    assert select(filters=filters) == (expected, [])


@pytest.mark.parametrize("filters", [{"state": "open"}, {"spot-instance-request-id": [TWO, THREE]}])
def test_filters_narrow_ids_without_making_them_missing(select, filters):
    assert select([ONE, TWO, "sir-gone"], filters=filters) == ([TWO], ["sir-gone"])


def test_thousands_of_ids_take_one_call_for_each_200(ec2, select):
    ec2.requests = [spot_request(number) for number in range(0, 3000, 10)]
    found, missing = select([spot_request(number)["id"] for number in range(3000)])
    assert (found, len(missing), len(ec2.calls)) == ([request["id"] for request in ec2.requests], 2700, 15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["i-0abc"], None, None), "request_ids takes whole ids that start with sir-.*'i-0abc'"),
        ((None, ["i-*"], None), "instance_ids takes"),
        ((None, None, {"state": None}), "The filter state needs"),
        ((None, None, {"tag": {"Name": "web"}}), "The filter tag needs"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Selection(*arguments)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 450), st.integers(1, 230), st.integers(1, 2))
def test_split_filters_fit_the_limit_and_cover_each_combination_once(first, second, third):
    filters = {"a": list(range(first)), "b": list(range(second)), "c": list(range(third))}
    parts = list(split_filters(filters))
    assert all(sum(map(len, part.values())) <= 200 for part in parts)
    covered = [combination for part in parts for combination in itertools.product(*part.values())]
    assert len(covered) == len(set(covered)) == first * second * third
