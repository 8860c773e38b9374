---
# The inventory plugin amazon.aws.aws_ec2 gives each host these variables, with or without the prefix.
- name: Ask EC2 whether the host is gone
  spotdrain.ec2.spot_status_info:
    instance_ids: ["{{ __spot_instance }}"]
    region: "{{ (ec2_placement | default(placement) | default({})).region | default(omit) }}"
  delegate_to: localhost
  vars:  # Not keywords, because the inventory's variables for all hosts would beat those.
    __spot_instance: "{{ ec2_instance_id | default(instance_id) | default('') }}"
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  register: __spot_ec2
  failed_when: false
  when: __spot_instance | length > 0

- name: Note what is known of the host
  ansible.builtin.set_fact:
    spot_fleet_result: >-
      {{ spot_fleet_result | combine({'passed_over': true, 'requests': __spot_ec2.requests | default([])}) }}
