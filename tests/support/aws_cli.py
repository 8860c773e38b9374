"""The real AWS CLI, against a server on loopback that only records."""

import os
import subprocess

from tests.support.host import TOP, until
from tests.support.webhook import Webhook


def first_request(words):
    """What `aws WORDS` sends. It sends nothing if it does not accept them."""
    with Webhook() as server:
        env = {**os.environ, "AWS_ENDPOINT_URL": server.url}
        with subprocess.Popen([TOP / ".tools/aws-judges/bin/aws", *words], env=env) as process:
            try:
                until(lambda: server.requests or process.poll() is not None)
            finally:
                process.kill()
    assert server.requests, f"the AWS CLI refused {words}"
    return server.requests[0]
