---
# For an image builder: the services are enabled, and first start when an instance boots from the image.
- name: Build the web image
  ansible.builtin.import_playbook: web.yml
  vars:
    spot_watcher_service: enabled
