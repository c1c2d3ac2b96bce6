---
- name: Route new work to its queues
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars:
    __batchops_stage: run
    __batchops_roles: [kueue_routing]
  tasks:
    - name: Check, run and report
      ansible.builtin.import_tasks: tasks/run.yml
