---
- name: Keep PodGroups and disruption budgets
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  tasks:
    - name: Check the inventory
      batchops.scheduling.preflight:
        roles: [gang, volcano_podgroups]
      register: batchops_preflight
      tags: [always]

    # Jobs come first, so that their pods are not taken for ordinary ones.
    - name: Training jobs
      ansible.builtin.import_role:
        name: batchops.scheduling.gang
      when: "'gang' in batchops_preflight.roles"
      tags: [gang]

    - name: Ordinary pods
      ansible.builtin.import_role:
        name: batchops.scheduling.volcano_podgroups
      when: "'volcano_podgroups' in batchops_preflight.roles"
      tags: [volcano_podgroups]
