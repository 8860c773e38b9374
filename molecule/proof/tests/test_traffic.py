"""HAProxy in front of two web servers under steady load. The one on port 8001 is interrupted."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.host import until

NOTICE_SECONDS = 20


def interrupt_under_load(guest, label):
    """Who answered how many requests, from before the notice until after the kill."""
    until(lambda: {guest.run("curl --fail http://127.0.0.1:8000").stdout for _ in range(4)} == {"8001", "8002"})
    with ThreadPoolExecutor() as pool:
        load = pool.submit(guest.sh, f"load.py {NOTICE_SECONDS + 8}")
        time.sleep(3)
        guest.simulate("terminate", NOTICE_SECONDS)
        time.sleep(NOTICE_SECONDS)
        guest.run("systemctl kill --signal=KILL web@8001; systemctl stop spot-watcher")
        assert not load.done()
    answers = {"failed": 0, **json.loads(load.result())}
    print(f"\n{label}: {answers['failed']} of {sum(answers.values())} requests failed")
    assert answers["8001"] and answers["8002"]
    return answers


def test_with_the_plan_no_request_fails(guest):
    assert interrupt_under_load(guest, "With the plan")["failed"] == 0
    assert guest.ask("report")["result"] == "ok"


def test_without_it_some_do(guest):
    guest.sh("echo SPOT_CHECK_PORT=8001 >> /etc/default/haproxy; systemctl restart haproxy")
    guest.sh("systemctl stop spot-watcher")
    assert interrupt_under_load(guest, "Without it")["failed"] > 0
