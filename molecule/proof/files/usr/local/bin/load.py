#!/usr/bin/python3
"""load.py SECONDS: sends HAProxy 20 requests a second, of up to 2 s each, and counts who answered them."""

import json
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from urllib.request import urlopen

RATE = 20


def request(seconds):
    try:
        with urlopen(f"http://127.0.0.1:8000/sleep/{seconds}", timeout=30) as reply:
            return reply.read().decode() or "failed"
    except (OSError, HTTPException):
        return "failed"


random.seed(1)
start = time.monotonic()
answers = []
with ThreadPoolExecutor(200) as pool:
    for number in range(int(sys.argv[1]) * RATE):
        time.sleep(max(start + number / RATE - time.monotonic(), 0))
        answers.append(pool.submit(request, random.uniform(0, 2)))
print(json.dumps(Counter(answer.result() for answer in answers)))
