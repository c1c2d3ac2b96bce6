---
- name: Explain why work waits
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars:
    __batchops_stage: run
    __batchops_roles: [kueue_explain]
  tasks:
    - name: Check, run and report
      ansible.builtin.import_tasks: tasks/run.yml
