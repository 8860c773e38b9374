---
guests:
  hosts:
    bookworm:
  vars:
    applications: [web@8001, web@8002, haproxy]
    spot_watcher_listen: 127.0.0.1:9120
    spot_watcher_hooks:
      - name: let HAProxy see the failing health check
        wait_for: {seconds: 3}
      - name: finish the open requests
        wait_for: {port: 8001}
        reserve: 4
      - name: stop the server
        systemd: {stop: web@8001}
        reserve: 2
