---
- name: Say what the drill risks
  ansible.builtin.debug:
    msg: "{{ (spot_fleet_result.stdout | from_json).warnings | map(attribute='message') | join('; ') }}"
  when: (spot_fleet_result.stdout | from_json).warnings | length > 0

- name: Run the drill
  ansible.builtin.import_tasks: ask.yml
  vars:
    __spot_options: "{{ __spot_drill_options }}"
