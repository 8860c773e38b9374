"""The guard that benchmarks and pictures pass before they start."""

import os
import sys


def require_isolation():
    if not os.environ.get("SPOTDRAIN_ISOLATED"):
        sys.exit("Run this through tools/isolated, which keeps it away from real metadata and AWS.")
