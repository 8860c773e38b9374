---
# What every scenario under molecule/ shares. Run them with `make molecule`.
prerun: false # tools/isolated already shows the checkout as an installed collection
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/molecule/shared/inventory
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
  playbooks:
    create: ../shared/create.yml
    converge: ../shared/converge.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
verifier:
  name: testinfra
