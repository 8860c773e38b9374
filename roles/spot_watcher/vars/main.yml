---
__spot_watcher_config:
  hooks: "{{ spot_watcher_hooks }}"
  imds_endpoint: "{{ spot_watcher_imds_endpoint }}"
  poll_interval: "{{ spot_watcher_poll_interval }}"
  deadline_margin: "{{ spot_watcher_deadline_margin }}"
  scale_in_window: "{{ spot_watcher_scale_in_window }}"
  maintenance_lead: "{{ spot_watcher_maintenance_lead }}"
  undo_after: "{{ spot_watcher_undo_after }}"
  lifecycle_hook: "{{ spot_watcher_lifecycle_hook }}"
  notify: "{{ spot_watcher_notify }}"
  listen: "{{ spot_watcher_listen }}"
  environment: "{{ spot_watcher_environment }}"
  drained_units: "{{ spot_watcher_drained_units }}"

__spot_watcher_unit_checksums:
  spot-watcher.service: "{{ lookup('ansible.builtin.template', 'spot-watcher.service.j2') | hash('sha1') }}"
  spot-watcher-shutdown.service: "{{ lookup('ansible.builtin.template', 'spot-watcher-shutdown.service.j2') | hash('sha1') }}"
