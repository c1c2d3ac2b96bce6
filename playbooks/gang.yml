---
- name: Keep PodGroups and disruption budgets
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars:
    __batchops_stage: run
    __batchops_roles: [gang, volcano_podgroups]
  tasks:
    - name: Check, run and report
      ansible.builtin.import_tasks: tasks/run.yml
