---
# Needs Terraform's variables: terraform output -json ansible_vars > vars.json, then -e @vars.json
- name: Set up a web host that drains before EC2 takes it
  hosts: all
  become: true
  vars:
    spot_watcher_hooks:
      - name: leave the load balancer
        target_group:
          arns: "{{ spotdrain_target_group_arns }}"
          settle: 30
      - name: stop the app
        reserve: 30
        systemd:
          stop: [web.service]
      - name: ask for a replacement
        after: []
        autoscaling: replace
  tasks:
    - name: Install a stand-in for your app
      ansible.builtin.copy:
        dest: /etc/systemd/system/web.service
        mode: "0644"
        content: |
          [Service]
          DynamicUser=yes
          RuntimeDirectory=web
          ExecStart=/usr/bin/python3 -m http.server --directory /run/web 8080

          [Install]
          WantedBy=multi-user.target

    - name: Start the app at boot
      ansible.builtin.systemd_service:
        name: web.service
        enabled: true
        state: "{{ omit if spot_watcher_service | default('started') == 'enabled' else 'started' }}"

    - name: Install the watcher
      ansible.builtin.include_role:
        name: spotdrain.ec2.spot_watcher
