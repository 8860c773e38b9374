---
guests:
  vars:
    checkout: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
    ansible_ssh_args: -F {{ (checkout ~ '/.cache/testhost/ssh_config') | quote }}
    ansible_ssh_transfer_method: piped
    ansible_pipelining: true
    ansible_python_interpreter: /usr/bin/python3
    spot_watcher_imds_endpoint: http://127.0.0.1:1338
