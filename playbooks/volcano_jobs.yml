---
- name: Bring Volcano Jobs to their declared states
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars:
    __batchops_stage: run
  tasks:
    - name: Check the inventory
      batchops.scheduling.preflight:
        roles: [volcano_jobs]
      tags: [always]

    - name: Run the role, and report whatever happens
      block:
        - name: Check the fleet
          batchops.scheduling.fleet_gate:
          register: batchops_gate
          tags: [always]

        - name: Steer the jobs
          ansible.builtin.import_role:
            name: batchops.scheduling.volcano_jobs
          when: "'volcano_jobs' in batchops_gate.roles"
          tags: [volcano_jobs]
      always:
        - name: Report on the fleet
          ansible.builtin.import_tasks: tasks/fleet_report.yml
