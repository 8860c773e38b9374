---
DOCUMENTATION:
  name: fleet_outcome
  short_description: Say how one host's check or drill ended
  version_added: 1.0.0
  author: The spotdrain authors (!UNKNOWN)
  description:
    - Reads what a host answered to C(spot-watcher check --json) or C(spot-watcher drill --json), or why it did not answer.
  options:
    _input:
      description: The registered result of M(ansible.builtin.command). An empty one stands for a host that was not reached.
      type: dict
      required: true

EXAMPLES: |
  - name: Say why the drill failed
    ansible.builtin.debug:
      msg: "{{ (spot_fleet_result | spotdrain.ec2.fleet_outcome).reason }}"

RETURN:
  _value:
    description: The outcome.
    type: dict
    contains:
      ok:
        description: Whether the host passed.
        type: bool
      state:
        description: How it ended.
        type: str
        choices: [passed, failed, overtaken, refused, error, no_watcher, unreachable, removed, not_reached]
      reason:
        description: One line on why the host did not pass, or on its warnings if it did. It holds no hook output.
        type: str
