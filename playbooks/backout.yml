---
- name: Back out, with the plan and the waves of a rollout
  ansible.builtin.import_playbook: rollout.yml
  vars:
    __batchops_roles: [kueue_backout]
