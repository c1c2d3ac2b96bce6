---
- name: Bring Volcano Jobs to their states
  batchops.scheduling.volcano_job:
    kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
    context: "{{ k8s_context | default(omit) }}"
    jobs: "{{ volcano_jobs_list }}"
    wait: "{{ volcano_jobs_wait }}"
    accept_pending: "{{ volcano_jobs_accept_pending }}"
    wait_timeout: "{{ volcano_jobs_wait_timeout }}"
    on_error: "{{ volcano_jobs_on_error }}"
    workers: "{{ volcano_jobs_workers }}"
    qps: "{{ volcano_jobs_qps }}"
    burst: "{{ volcano_jobs_burst }}"
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  register: volcano_jobs_result
  failed_when: false  # The next task fails in its place, with a summary and not a dump of every object.

- name: Report on the Volcano Jobs
  batchops.scheduling.report:
    role: volcano_jobs
    registered: [volcano_jobs_result]
    directory: "{{ batchops_report_dir | default(omit) }}"
    fail_on_drift: "{{ batchops_fail_on_drift | default(false) }}"
