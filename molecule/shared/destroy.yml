---
- name: Destroy the guests
  hosts: guests
  gather_facts: false
  tasks:
    - name: Kill each and delete its disk
      ansible.builtin.command:
        argv: ["{{ checkout }}/tools/testhost", destroy, "{{ inventory_hostname }}"]
      delegate_to: localhost
      changed_when: true
