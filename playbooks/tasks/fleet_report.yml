---
- name: Report on the fleet
  batchops.scheduling.fleet_report:
  register: __batchops_fleet
  run_once: true  # noqa: run-once[task] - every play that imports this file is linear
  tags: [always]
