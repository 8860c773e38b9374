---
- name: Count every host as not reached  # noqa: run-once[task]
  ansible.builtin.set_fact:
    spot_fleet_result: {}
    __spot_page: "{{ spot_page | default('spotdrain-' ~ __spot_command ~ '.html', true) | expanduser | realpath }}"
  run_once: true

# A bad path shows now, not after the last host, and a run that is cut short leaves no older page that looks current.
# The final page also inherits this one's mode, so it is private from its first moment.
- name: Start the page
  ansible.builtin.import_tasks: page.yml
