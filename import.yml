---
- name: Import running work into Kueue
  ansible.builtin.import_playbook: playbooks/import.yml
