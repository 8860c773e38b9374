---
- name: Apply the role
  hosts: guests
  gather_facts: false
  roles:
    - spotdrain.ec2.spot_watcher
