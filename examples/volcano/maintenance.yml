---
# Suspends low-priority jobs for a maintenance window, WHICH DELETES THEIR PODS, and resumes them afterwards.
#
#   ansible-playbook maintenance.yml -e window=open --check
#   ansible-playbook maintenance.yml -e window=open
#   ansible-playbook maintenance.yml -e window=closed
#
# A file records the jobs that the window suspended, so that closing it does not wake a job that its owner suspended.
- name: Open or close a maintenance window
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    window_below_priority: 1000
    window_record: "{{ playbook_dir }}/window-{{ inventory_hostname | urlencode | replace('/', '%2F') }}.json"
    window_recorded: "{{ lookup('ansible.builtin.file', window_record) | from_json if window_record is file else [] }}"
  tasks:
    - name: Check which end of the window this is
      ansible.builtin.assert:
        that: window | default('') in ['open', 'closed']
        fail_msg: Run with -e window=open or -e window=closed.
        quiet: true

    - name: Read the jobs
      batchops.scheduling.volcano_job_info:
        kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
        context: "{{ k8s_context | default(omit) }}"
        namespaces: "{{ window_namespaces | default(omit) }}"
      register: window_found

    # A resume spends a retry, so a job with none left is spared.
    - name: Choose the jobs
      ansible.builtin.set_fact:
        window_chosen: "{{ to_suspend if window == 'open' else to_resume }}"
      vars:
        to_suspend: >-
          {{ window_found.jobs
             | selectattr('phase', 'in', ['Pending', 'Running', 'Restarting'])
             | selectattr('priority', 'lt', window_below_priority | int)
             | selectattr('retries_left', 'gt', 0) }}
        to_resume: >-
          {{ window_found.jobs
             | selectattr('phase', 'in', ['Aborting', 'Aborted'])
             | selectattr('uid', 'in', window_recorded) }}

    - name: Record them before any is suspended
      ansible.builtin.copy:
        dest: "{{ window_record }}"
        content: "{{ (window_recorded + window_chosen | map(attribute='uid') | list) | unique | sort | to_json }}"
        mode: "0644"
      when: window == 'open'

    - name: Suspend or resume them
      ansible.builtin.import_role:
        name: batchops.scheduling.volcano_jobs
      vars:
        volcano_jobs_accept_pending: true
        volcano_jobs_list: >-
          {{ window_chosen
             | map('dict2items') | map('selectattr', 'key', 'in', ['namespace', 'name']) | map('list') | map('items2dict')
             | map('combine', {'state': 'suspended' if window == 'open' else 'running'}) | list }}

    - name: Forget them
      ansible.builtin.file:
        path: "{{ window_record }}"
        state: absent
      when: window == 'closed'
