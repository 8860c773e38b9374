---
- name: Write the page  # noqa: run-once[task]
  ansible.builtin.copy:
    content: >-
      {{ dict(ansible_play_hosts_all | zip(ansible_play_hosts_all | map('extract', hostvars, 'spot_fleet_result')))
      | spotdrain.ec2.fleet_page(__spot_command) }}
    dest: "{{ __spot_page }}"
    mode: "0600"
  run_once: true
  delegate_to: localhost
  vars:  # Not keywords, because the inventory's variables for all hosts would beat those.
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  changed_when: false  # The recap would count it against the first host.
  check_mode: false
  diff: false
