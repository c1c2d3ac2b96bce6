---
- name: Bring Volcano Jobs to their declared states
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars:
    __batchops_stage: run
    __batchops_roles: [volcano_jobs]
  tasks:
    - name: Check, run and report
      ansible.builtin.import_tasks: tasks/run.yml
