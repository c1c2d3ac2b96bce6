---
# Every host goes through the same list, because Ansible keeps the order of includes only then.
- name: Run the roles
  ansible.builtin.include_tasks: >-
    {% if not batchops_role %}refuse.yml
    {%- elif batchops_role in batchops_gate.common_roles %}common_role.yml
    {%- else %}role.yml{% endif %}
  loop: "{{ [''] if inventory_hostname in batchops_gate.errors else batchops_gate.roles }}"
  loop_control:
    loop_var: batchops_role
  tags: [always]
