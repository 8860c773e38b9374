---
minor_changes:
  - spot_watcher - a rebalance that a hook lists is polled every 1.6 s in place of 5.
  - spot_watcher - the idle watcher uses less CPU and memory.
  - spot_watcher - messages share one process, keep their order for each target, and are not sent again to a slow receiver.
  - spot_watcher and spot_notice_info - if the token call fails or hangs, metadata is read without a token, unless
    ``AWS_EC2_METADATA_V1_DISABLED`` is true.
bugfixes:
  - spot_watcher - a frozen ``state_dir``, a dead mount, or a look-up of a user or a name that hangs no longer stops a drain or
    ``check``.
  - spot_watcher - hooks wait out a shortage of process ids or descriptors, a ``systemctl`` call that fails, and a
    ``daemon-reexec``.
  - spot_watcher - a drain is undone after a boot even if the disk had filled up, or ``state_dir`` is mounted late.
  - spot_watcher - lifecycle heartbeats last as long as the drain, and a completion that could not start is tried again.
  - spot_watcher - the watcher starts again when its Python has been upgraded away.
  - spot_watcher - credentials from metadata on IPv6 do not go by the proxy.
