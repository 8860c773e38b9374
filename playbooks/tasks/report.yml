---
- name: Finish the page
  ansible.builtin.import_tasks: page.yml

- name: Give the verdict, and end with the summary
  block:
    - name: Fail the hosts that were reached and did not pass
      ansible.builtin.fail:
        msg: "{{ (spot_fleet_result | spotdrain.ec2.fleet_outcome).reason }}"
      when: (spot_fleet_result | spotdrain.ec2.fleet_outcome).state not in ['passed', 'removed', 'not_reached']

    - name: Refuse to pass a fleet of which no host is left  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: Every host has been removed. Read the inventory again.
      run_once: true
      when: >-
        ansible_play_hosts_all | map('extract', hostvars, 'spot_fleet_result') | map('spotdrain.ec2.fleet_outcome')
        | rejectattr('state', 'eq', 'removed') | list | length == 0

  always:
    - name: Summary  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: >-
          {{ dict(ansible_play_hosts_all | zip(ansible_play_hosts_all | map('extract', hostvars, 'spot_fleet_result')))
          | spotdrain.ec2.fleet_summary(__spot_command) + ['Page: ' ~ __spot_page] }}
      run_once: true
