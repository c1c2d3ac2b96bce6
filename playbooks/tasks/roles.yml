---
# Every host goes through the same list, because Ansible keeps the order of includes only then.
- name: Run the roles
  ansible.builtin.include_tasks: >-
    {{ 'common_role.yml' if batchops_role in batchops_gate.common_roles else 'role.yml' if batchops_role else 'refuse.yml' }}
  loop: "{{ [''] if inventory_hostname in batchops_gate.errors else batchops_gate.roles }}"
  loop_control:
    loop_var: batchops_role
  tags: [always]
