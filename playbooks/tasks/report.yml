---
- name: Finish the page
  ansible.builtin.import_tasks: page.yml

- name: Summary  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: >-
      {{ dict(ansible_play_hosts_all | zip(ansible_play_hosts_all | map('extract', hostvars, 'spot_fleet_result')))
      | spotdrain.ec2.fleet_summary(__spot_command) + ['Page: ' ~ __spot_page] }}
  run_once: true

- name: Let go of the hosts that passed or were not reached
  ansible.builtin.meta: end_host
  when: (spot_fleet_result | spotdrain.ec2.fleet_outcome).state in ['passed', 'not_reached']

- name: Fail the others
  ansible.builtin.fail:
    msg: "{{ (spot_fleet_result | spotdrain.ec2.fleet_outcome).reason }}"
