---
- name: Provide boto3
  ansible.builtin.include_tasks: boto3.yml
  when: __spot_watcher.lacks_boto3

# A handler would be forgotten if the play failed first. This file is seen by the next run.
- name: Note that a restart is due
  ansible.builtin.file:
    path: "{{ __spot_watcher.paths.restart_due }}"
    state: touch
    mode: "0600"
  when: __spot_watcher.systemd.booted

- name: Create the directories
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ __spot_watcher.missing_dirs }}"

- name: Install the program
  ansible.builtin.copy:
    src: "{{ __spot_watcher.built.program }}"
    dest: "{{ __spot_watcher.paths.program }}"
    owner: "{{ __spot_watcher.owner }}"
    mode: "0755"
  diff: false

- name: Install the config
  ansible.builtin.copy:
    src: "{{ __spot_watcher.built.config }}"
    dest: "{{ __spot_watcher.paths.config }}"
    owner: "{{ __spot_watcher.owner }}"
    mode: "0600"
    validate: >-
      {{ __spot_watcher.paths.program | quote | replace('%', '%%') }} validate --config '%s'
      --config-dir {{ __spot_watcher.paths.config | dirname | quote | replace('%', '%%') }}
  diff: false

- name: Set up the service
  ansible.builtin.include_tasks: service.yml
  when: spot_watcher_service != 'none'
