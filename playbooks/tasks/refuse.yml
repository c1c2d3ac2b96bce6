---
- name: Stop this host
  ansible.builtin.fail:
    msg: "{{ batchops_gate.errors[inventory_hostname] }}"
  tags: [always]
