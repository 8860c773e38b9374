---
breaking_changes:
  - "spot_watcher - ``wait_for: file`` counts only a file that was written since the drain began. To wait for a file that may
    be older, use a ``shell`` hook such as ``until [ -e FILE ]; do sleep 0.2; done``."
  - spot_watcher - a drill is refused in an Auto Scaling group that uses ELB health checks. Suspend the group's
    ``ReplaceUnhealthy`` process, or give ``--force`` or ``spot_drill_force``.
  - spot_watcher - the role refuses a command that starts with ``NAME=value``, a list that a template turned into text, an
    unknown ``SPOT_`` variable in an ``http`` hook, and a misspelt role variable. Correct what the message names. In a config
    that is already on a host, such a hook fails and the others run.
  - spot_watcher - with ``--json``, errors on standard error are JSON with a ``code``. ``trigger --wait`` exits 1 if a hook
    went wrong. Update any script that reads them.
  - check and drill playbooks - they read fields that only this release's watcher gives. Run the role before you run them.
  - "instance-access - ``autoscaling: replace`` needs ``autoscaling:AttachInstances``, and a drill uses
    ``autoscaling:DescribeAutoScalingGroups``. Run ``terraform apply``, or add them to a policy of your own."
minor_changes:
  - spot_watcher - an unset ``reserve`` is 15 s in place of 5, within a third of the window. A hook that knows its own wait
    reserves that wait.
  - spot_watcher - a unit gets all of its hook's time, in place of systemd's default of 90 s.
  - spot_watcher - an undo waits until the services that it started have stayed up for 5 s and its targets are healthy. Until
    then ``/healthz`` answers 503. Target groups are joined last.
  - spot_watcher - a ``signal`` hook that waits keeps the unit stopped despite ``Restart=``, and its undo starts the unit. With
    no process to signal, the hook is ``skipped`` in place of ``ok``.
  - "spot_watcher - hooks accept ``#!`` lines, unit patterns such as ``worker@*``, users' units, ``${SPOT_...}`` in ``http``,
    and ``drill: skip``."
  - spot_watcher - a drill recommends reserves, and lists the signals and requests that nothing reversed.
  - spot_watcher - reports gain ``went_wrong`` for each hook, findings gain ``code``, and metrics gain ``hook_failures_total``.
  - "spot_watcher - ``autoscaling: replace`` detaches the host on ``terminate`` even with a lifecycle hook, attaches it again if
    it is spared, and is skipped on ``stop`` and ``hibernate``."
  - drill playbook - it passes over a host that has been removed or cannot be reached. The new result ``removed`` does not fail
    the run.
bugfixes:
  - spot_watcher - a hook is no longer ``ok`` if its unit was killed or failed, its signal had no handler, its wait was cut
    short, or the host was not in its target group.
  - spot_watcher - a hook that is skipped for lack of time is named in the message.
  - spot_watcher - a mount that is busy fails its hook at once.
  - spot_watcher - every process in a pid file is signalled.
  - "spot_watcher - ``wait_for: port`` sees connections to a port that Docker publishes."
  - spot_watcher - arguments, variables and headers such as ``0640`` and ``3.10`` arrive as typed, ``no`` means none, and
    ``omit`` works in a list.
  - spot_watcher - the parts of a target that a hook stops outlast the drain at shutdown.
  - check and drill playbooks - each column of the page says what it holds.
