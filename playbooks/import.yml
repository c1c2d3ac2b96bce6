---
- name: Import running work into Kueue
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars:
    __batchops_stage: run
  tasks:
    - name: Check the inventory
      batchops.scheduling.preflight:
        roles: [kueue_import]
      tags: [always]

    - name: Run the role, and report whatever happens
      block:
        - name: Check the fleet
          batchops.scheduling.fleet_gate:
          register: batchops_gate
          tags: [always]

        - name: Import
          ansible.builtin.import_role:
            name: batchops.scheduling.kueue_import
          when: "'kueue_import' in batchops_gate.roles"
          tags: [kueue_import]
      always:
        - name: Report on the fleet
          ansible.builtin.import_tasks: tasks/fleet_report.yml
