---
- name: Check the fleet
  batchops.scheduling.fleet_gate:
  register: batchops_gate
  run_once: true  # noqa: run-once[task] - every play that imports this file is linear
  tags: [always]
