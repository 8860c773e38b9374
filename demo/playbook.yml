---
- name: Protect a training job
  hosts: localhost
  gather_facts: false
  roles:
    - role: spotdrain.ec2.spot_watcher
      spot_watcher_hooks:
        - name: save a checkpoint
          signal: {pid_file: "{{ scratch }}/job.pid", send: USR1, wait: true}
        - name: tell the scheduler
          after: []
          shell: echo "$SPOT_INSTANCE_ID will $SPOT_EVENT at $SPOT_DEADLINE"; sleep 1
        - name: upload the checkpoint
          after: [save a checkpoint]
          reserve: 15
          chdir: "{{ scratch }}"
          shell: mkdir bucket && cp -v checkpoint.json bucket/ && sleep 1

      # On a real host, leave out the rest: the defaults install a systemd service that watches real metadata.
      spot_watcher_service: none
      spot_watcher_bin_dir: "{{ scratch }}/bin"
      spot_watcher_config_dir: "{{ scratch }}/etc"
      spot_watcher_state_dir: "{{ scratch }}/state"
      spot_watcher_imds_endpoint: http://127.0.0.1:{{ imds_port }}
