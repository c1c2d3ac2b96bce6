---
- name: Import running work into Kueue
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  tasks:
    - name: Check the inventory
      batchops.scheduling.preflight:
        roles: [kueue_import]
      register: batchops_preflight
      tags: [always]

    - name: Import
      ansible.builtin.import_role:
        name: batchops.scheduling.kueue_import
      when: "'kueue_import' in batchops_preflight.roles"
      tags: [kueue_import]
