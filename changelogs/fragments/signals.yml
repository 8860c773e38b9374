---
minor_changes:
  - spot_watcher - ``status`` shows the phase, the reason for the last decision, and each signal that keeps the host out of
    service.
  - spot_watcher - a signal that comes more than two minutes after a drain ended starts a second drain, so that old work is
    saved again.
  - spot_watcher - an interruption's deadline becomes the drain's deadline even when it is later than the one that the drain
    had.
  - spot_watcher - a drain that gains hooks after it has ended keeps its one report, and sends ``updated`` in place of a second
    ``started``.
bugfixes:
  - spot_watcher - a finished hook no longer runs again at shutdown, when the same warning also comes by ``trigger``, or after
    a reboot.
  - spot_watcher - a maintenance window that closes no longer causes a burst of drains, and an event with no ``NotAfter`` keeps
    the host drained until AWS ends it.
  - spot_watcher - metadata is read once more at shutdown, so a scale-in just before a power-off is drained.
  - spot_watcher - a soft reboot counts as a boot, and units that a drain stopped are stopped again if the host boots and is
    still leaving.
  - spot_watcher - a notice whose deadline passed before the last boot is ignored, and a warning whose deadline is ahead never
    is.
  - spot_watcher - a second rebalance starts the hour again, and one that is triggered on a drained host waits its turn.
  - spot_watcher - the drain ends even if the watcher is killed during a power-off.
