---
# No host may fail yet: Ansible would end the run with no report. report.yml fails them.
- name: Run spot-watcher {{ __spot_command }}
  ansible.builtin.command:
    argv: "{{ [__spot_program, __spot_command, '--json', '--config', __spot_config] + __spot_options | default([]) }}"
  vars:
    __spot_program: "{{ spot_watcher_bin_dir | default('/usr/local/bin') }}/spot-watcher"
    __spot_config: "{{ spot_watcher_config_dir | default('/etc/spot-watcher') }}/config.json"
  become: "{{ omit if spot_watcher_service | default('started') == 'none' else true }}"
  register: spot_fleet_result
  changed_when: __spot_command == 'drill' and '--dry-run' not in __spot_options and spot_fleet_result.stdout | default('') != ''
  check_mode: "{{ ansible_check_mode and __spot_command == 'drill' }}"
  ignore_errors: true
  ignore_unreachable: true
  no_log: true  # The answer holds hook output.
