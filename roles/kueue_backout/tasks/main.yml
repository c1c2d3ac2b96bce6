---
- name: Take the work out of Kueue
  batchops.scheduling.kueue_backout:
    kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
    context: "{{ k8s_context | default(omit) }}"
    dry_run: "{{ kueue_backout_dry_run }}"
    namespaces: "{{ kueue_import_namespaces | default(omit) }}"
    namespace_selector: "{{ kueue_import_namespace_selector | default(omit) }}"
    probe_writes: "{{ kueue_import_probe_writes | default(omit) }}"
    on_error: "{{ kueue_import_on_error | default(omit) }}"
    hold_queues: "{{ kueue_import_hold_queues | default(omit) }}"
    webhook_exemption: "{{ kueue_import_webhook_exemption | default(omit) }}"
    kueue_namespace: "{{ kueue_import_kueue_namespace | default(omit) }}"
    kueue_version: "{{ kueue_import_kueue_version | default(omit) }}"
    wait_timeout: "{{ kueue_import_wait_timeout | default(omit) }}"
    workers: "{{ kueue_import_workers | default(omit) }}"
    qps: "{{ kueue_import_qps | default(omit) }}"
    burst: "{{ kueue_import_burst | default(omit) }}"
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  register: kueue_backout_result
  failed_when: false  # The next task fails in its place, with a summary and not a dump of every object.

- name: Report on the back-out
  batchops.scheduling.report:
    role: kueue_backout
    registered: [kueue_backout_result]
    directory: "{{ batchops_report_dir | default(omit) }}"
    fail_on_drift: "{{ batchops_fail_on_drift | default(false) }}"
    dry_run_hint: >-
      To make it real, run {{ ((['with -e kueue_backout_dry_run=false'] if kueue_backout_dry_run | bool else [])
      + (['without --check'] if ansible_check_mode else [])) | join(' and ') }}
