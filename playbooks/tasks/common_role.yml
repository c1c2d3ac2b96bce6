---
# As role.yml, for a role that every host runs. An import needs no task of its own, which saves a fork for each host.
- name: Run {{ batchops_role }}
  ansible.builtin.import_role:
    name: batchops.scheduling.{{ batchops_role }}
    rolespec_validate: false
    public: false
  tags: [always]
