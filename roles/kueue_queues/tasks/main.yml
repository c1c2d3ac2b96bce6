---
- name: Apply the queues
  batchops.scheduling.kueue_queues:
    kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
    context: "{{ k8s_context | default(omit) }}"
    files: "{{ kueue_queues_files | default(omit) }}"
    objects: "{{ kueue_queues_objects | default(omit) }}"
    namespace: "{{ kueue_queues_namespace | default(omit) }}"
    prune: "{{ kueue_queues_prune }}"
    accept_risks: "{{ kueue_queues_accept_risks }}"
    workers: "{{ kueue_queues_workers }}"
    qps: "{{ kueue_queues_qps }}"
    burst: "{{ kueue_queues_burst }}"
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  register: kueue_queues_result
  failed_when: false  # The next task fails in its place, with a summary and not a dump of every object.

- name: Report on the queues
  batchops.scheduling.report:
    role: kueue_queues
    registered: [kueue_queues_result]
    directory: "{{ batchops_report_dir | default(omit) }}"
    fail_on_drift: "{{ batchops_fail_on_drift | default(false) }}"
