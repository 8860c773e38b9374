---
- name: Create the guests
  hosts: guests
  gather_facts: false
  tasks:
    - name: Give each a fresh disk and boot it
      ansible.builtin.command:
        argv: "{{ [checkout ~ '/tools/testhost'] + item }}"
      loop:
        - [create, "{{ inventory_hostname }}", "{{ inventory_hostname }}", "{{ molecule_scenario_directory }}/files"]
        - [boot, "{{ inventory_hostname }}"]
      delegate_to: localhost
      changed_when: true

    - name: Install the stand-in for instance metadata
      ansible.builtin.copy:
        src: imds.service
        dest: /etc/systemd/system/imds.service
        mode: "0644"

    - name: Enable it and the applications, from the next boot
      ansible.builtin.command: # noqa: command-instead-of-module
        argv: "{{ ['systemctl', 'enable', 'imds'] + applications }}"
      changed_when: true
