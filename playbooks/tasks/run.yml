---
- name: Look at every host
  ansible.builtin.import_tasks: preflight.yml

- name: Run the roles, and report whatever happens
  block:
    - name: Run the roles
      ansible.builtin.import_tasks: roles.yml
  always:
    - name: Report on the fleet
      ansible.builtin.import_tasks: fleet_report.yml
