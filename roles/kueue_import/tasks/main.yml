---
- name: Bring running work under Kueue
  batchops.scheduling.kueue_import:
    kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
    context: "{{ k8s_context | default(omit) }}"
    namespaces: "{{ kueue_import_namespaces | default(omit) }}"
    namespace_selector: "{{ kueue_import_namespace_selector | default(omit) }}"
    label_selector: "{{ kueue_import_label_selector | default(omit) }}"
    created_before: "{{ kueue_import_created_before | default(omit) }}"
    kinds: "{{ kueue_import_kinds | default(omit) }}"
    queue_label: "{{ kueue_import_queue_label | default(omit) }}"
    queue_mapping: "{{ kueue_import_queue_mapping | default(omit) }}"
    mapping_file: "{{ kueue_import_mapping_file | default(omit) }}"
    rules: "{{ kueue_import_rules | default(omit) }}"
    future_work: "{{ kueue_import_future_work }}"
    move: "{{ kueue_import_move }}"
    planned_queues: "{{ kueue_queues_result.planned | default(omit) }}"
    routing_mode: "{{ kueue_routing_mode | default('none' if __batchops_stage | default('run') != 'run' else omit, true) }}"
    add_labels: "{{ kueue_import_add_labels }}"
    exclude_resource_prefixes: "{{ kueue_import_exclude_resource_prefixes | default(omit) }}"
    dry_run: "{{ kueue_import_dry_run }}"
    probe_writes: "{{ kueue_import_probe_writes }}"
    state: "{{ kueue_import_state }}"
    on_error: "{{ kueue_import_on_error }}"
    on_unmapped: "{{ kueue_import_on_unmapped | default('skip' if __batchops_stage | default('run') != 'run' else omit) }}"
    over_quota: "{{ kueue_import_over_quota }}"
    accept_risks: "{{ kueue_import_accept_risks }}"
    single_pod_owners: "{{ kueue_import_single_pod_owners }}"
    hold_queues: "{{ kueue_import_hold_queues }}"
    webhook_exemption: "{{ kueue_import_webhook_exemption }}"
    kueue_namespace: "{{ kueue_import_kueue_namespace }}"
    kueue_version: "{{ kueue_import_kueue_version | default(omit) }}"
    wait_timeout: "{{ kueue_import_wait_timeout }}"
    workers: "{{ kueue_import_workers }}"
    qps: "{{ kueue_import_qps }}"
    burst: "{{ kueue_import_burst }}"
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  register: kueue_import_result
  failed_when: false  # The next task fails in its place, with a summary and not a dump of every object.

- name: Report on the import
  batchops.scheduling.report:
    role: kueue_import
    registered: [kueue_import_result]
    directory: "{{ batchops_report_dir | default(omit) }}"
    fail_on_drift: "{{ batchops_fail_on_drift | default(false) }}"
    dry_run_hint: >-
      To make it real, run {{ ((['with -e kueue_import_dry_run=false'] if kueue_import_dry_run | bool else [])
      + (['without --check'] if ansible_check_mode else [])) | join(' and ') }}
