---
# preflight has applied the tags, and has checked the role's variables.
- name: Run {{ batchops_role }}
  ansible.builtin.include_role:
    name: batchops.scheduling.{{ batchops_role }}
    rolespec_validate: false
    apply:
      tags: [always]
  when: batchops_role in batchops_gate.hosts.get(inventory_hostname, [])
  tags: [always]
