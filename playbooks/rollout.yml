---
- name: Plan on every cluster
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars:
    __batchops_stage: plan
  tasks:
    - name: Look at every host
      ansible.builtin.import_tasks: tasks/preflight.yml

    - name: Plan, and report whatever happens
      block:
        - name: Plan
          check_mode: true  # A keyword, so no variable can turn it off.
          block:
            - name: Run the roles
              ansible.builtin.import_tasks: tasks/roles.yml
          rescue:
            - name: Stop the rollout, or leave the cluster out
              batchops.scheduling.plan_failure:
              tags: [always]
      always:
        - name: Report on the fleet
          ansible.builtin.import_tasks: tasks/fleet_report.yml

    # Ansible decides this once, where skipping the next task would take a fork for each host.
    - name: End the plan unless a cluster has drifted
      ansible.builtin.meta: end_play
      when: __batchops_fleet.drift | length == 0
      tags: [always]

    - name: Fail for drift
      ansible.builtin.fail:
        msg: "{{ __batchops_fleet.drift[inventory_hostname] }}"
      when: inventory_hostname in __batchops_fleet.drift
      tags: [always]

- name: Apply in waves
  hosts: "{{ lookup('batchops.scheduling.waves', 'hosts') }}"
  serial: "{{ query('batchops.scheduling.waves', 'sizes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars:
    __batchops_stage: apply
  tasks:
    - name: Check the earlier waves
      ansible.builtin.import_tasks: tasks/fleet_gate.yml

    # Not any_errors_fatal, which would cut short the other clusters of the wave, and the reports.
    - name: Stop if one of them failed
      ansible.builtin.meta: end_play
      when: batchops_gate.roles | length == 0
      tags: [always]

    - name: Apply, and report whatever happens
      block:
        - name: Run the roles
          ansible.builtin.import_tasks: tasks/roles.yml
      always:
        - name: Report on the fleet
          ansible.builtin.import_tasks: tasks/fleet_report.yml
