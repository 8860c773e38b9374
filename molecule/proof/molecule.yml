---
# A web tier on Debian 12: does a drain really save requests, and do AWS calls work with its boto3?
verifier:
  options:
    capture: "no"
