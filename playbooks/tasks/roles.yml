---
# Included and not imported: a role that a host does not want then costs one line, and its defaults stay its own.
- name: Import running work into Kueue
  ansible.builtin.include_role:
    name: batchops.scheduling.kueue_import
    apply:
      tags: [kueue_import]
  when: "'kueue_import' in batchops_gate.roles"
  tags: [kueue_import]

- name: Keep the gangs of training jobs
  ansible.builtin.include_role:
    name: batchops.scheduling.gang
    apply:
      tags: [gang]
  when: "'gang' in batchops_gate.roles"
  tags: [gang]

- name: Keep the PodGroups of ordinary pods
  ansible.builtin.include_role:
    name: batchops.scheduling.volcano_podgroups
    apply:
      tags: [volcano_podgroups]
  when: "'volcano_podgroups' in batchops_gate.roles"
  tags: [volcano_podgroups]

- name: Set the state of Volcano Jobs
  ansible.builtin.include_role:
    name: batchops.scheduling.volcano_jobs
    apply:
      tags: [volcano_jobs]
  when: "'volcano_jobs' in batchops_gate.roles"
  tags: [volcano_jobs]
