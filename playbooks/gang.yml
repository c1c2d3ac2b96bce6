---
- name: Keep PodGroups and disruption budgets
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars:
    __batchops_stage: run
  tasks:
    - name: Check the inventory
      batchops.scheduling.preflight:
        roles: [gang, volcano_podgroups]
      tags: [always]

    - name: Run the roles, and report whatever happens
      block:
        - name: Check the fleet
          batchops.scheduling.fleet_gate:
          register: batchops_gate
          tags: [always]

        # Jobs come first, so that their pods are not taken for ordinary ones.
        - name: Training jobs
          ansible.builtin.import_role:
            name: batchops.scheduling.gang
          when: "'gang' in batchops_gate.roles"
          tags: [gang]

        - name: Ordinary pods
          ansible.builtin.import_role:
            name: batchops.scheduling.volcano_podgroups
          when: "'volcano_podgroups' in batchops_gate.roles"
          tags: [volcano_podgroups]
      always:
        - name: Report on the fleet
          ansible.builtin.import_tasks: tasks/fleet_report.yml
