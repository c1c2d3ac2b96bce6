---
- name: Check the inventory
  batchops.scheduling.preflight:
    roles: "{{ __batchops_roles | default(omit) }}"
  run_once: true  # noqa: run-once[task] - every play that imports this file is linear
  tags: [always]

- name: Check the fleet
  ansible.builtin.import_tasks: fleet_gate.yml
