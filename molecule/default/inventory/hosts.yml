---
guests:
  hosts:
    bullseye:
    trixie:
  vars:
    applications: [app, db]
    leaving: [terminate, stop, shutdown]
    spot_watcher_drained_units: db
    spot_watcher_environment:
      API_TOKEN: s3cret
    spot_watcher_hooks:
      - name: announce
        events: "{{ leaving }}"
        command: step announce
        undo: step unannounce
      - name: stop the app
        events: "{{ leaving }}"
        systemd: {stop: app}
      - name: save
        events: "{{ leaving }}"
        shell: systemctl is-active db && step save
        undo: step unsave
