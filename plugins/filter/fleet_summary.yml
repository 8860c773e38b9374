---
DOCUMENTATION:
  name: fleet_summary
  short_description: Sum up a fleet's checks or drills in a few lines
  version_added: 1.0.0
  author: The spotdrain authors (!UNKNOWN)
  description:
    - Counts the outcomes and names the hosts that did not pass, grouped by reason. The lines hold no hook output.
  positional: command
  options:
    _input:
      description:
        - For each host's name, the registered result of running C(spot-watcher check --json) or
          C(spot-watcher drill --json) with M(ansible.builtin.command). An empty result stands for a host that was not reached.
      type: dict
      required: true
    command:
      description: Which of the two commands ran.
      type: str
      choices: [check, drill]
      required: true

EXAMPLES: |
  - name: Sum up this host's drill
    ansible.builtin.debug:
      msg: "{{ {inventory_hostname: spot_fleet_result} | spotdrain.ec2.fleet_summary('drill') }}"

RETURN:
  _value:
    description: The lines, the verdict first.
    type: list
    elements: str
