---
# Ansible skips a play that matches no host, and exits 0. This one has a host with or without --limit.
- name: Go on if the last play had hosts
  ansible.builtin.meta: end_play
  when: ansible_play_hosts_all | map('extract', hostvars) | selectattr('spot_fleet_result', 'defined') | first is defined

- name: Refuse to run on no hosts  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ __spot_no_hosts }}"
  run_once: true
