---
DOCUMENTATION:
  name: fleet_page
  short_description: Draw a fleet's checks or drills as one HTML page
  version_added: 1.0.0
  author: The spotdrain authors (!UNKNOWN)
  description:
    - The page lists failures first, then hosts by seconds to spare, each with a timeline. It loads nothing else.
    - It holds hook output, so save it where only its owner can read it.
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
  - name: Save a page for this host's drill
    ansible.builtin.copy:
      content: "{{ {inventory_hostname: spot_fleet_result} | spotdrain.ec2.fleet_page('drill') }}"
      dest: /root/drill.html
      mode: "0600"
    diff: false

RETURN:
  _value:
    description: The page.
    type: str
