---
- name: Route new work
  batchops.scheduling.kueue_routing:
    kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
    context: "{{ k8s_context | default(omit) }}"
    mode: "{{ kueue_routing_mode | default(omit) }}"
    state: "{{ kueue_routing_state }}"
    namespaces: "{{ kueue_import_namespaces | default(omit) }}"
    namespace_selector: "{{ kueue_import_namespace_selector | default(omit) }}"
    label_selector: "{{ kueue_import_label_selector | default(omit) }}"
    kinds: "{{ kueue_import_kinds | default(omit) }}"
    queue_label: "{{ kueue_import_queue_label | default(omit) }}"
    queue_mapping: "{{ kueue_import_queue_mapping | default(omit) }}"
    mapping_file: "{{ kueue_import_mapping_file | default(omit) }}"
    rules: "{{ kueue_import_rules | default(omit) }}"
    accept_risks: "{{ kueue_import_accept_risks | default(omit) }}"
    single_pod_owners: "{{ kueue_import_single_pod_owners | default(omit) }}"
    kueue_namespace: "{{ kueue_import_kueue_namespace | default(omit) }}"
    kueue_version: "{{ kueue_import_kueue_version | default(omit) }}"
    wait_timeout: "{{ kueue_import_wait_timeout | default(omit) }}"
    workers: "{{ kueue_import_workers | default(omit) }}"
    qps: "{{ kueue_import_qps | default(omit) }}"
    burst: "{{ kueue_import_burst | default(omit) }}"
    planned_queues: "{{ kueue_queues_result.planned | default(omit) }}"
    catch_up: "{{ kueue_import_result is defined and not kueue_import_dry_run | default(true) | bool
      and kueue_import_state | default('present') == 'present' }}"
    import_options:
      created_before: "{{ kueue_import_created_before | default(omit) }}"
      future_work: "{{ kueue_import_future_work | default(omit) }}"
      move: "{{ kueue_import_move | default(omit) }}"
      add_labels: "{{ kueue_import_add_labels | default(omit) }}"
      exclude_resource_prefixes: "{{ kueue_import_exclude_resource_prefixes | default(omit) }}"
      probe_writes: "{{ kueue_import_probe_writes | default(omit) }}"
      on_error: "{{ kueue_import_on_error | default(omit) }}"
      on_unmapped: "{{ kueue_import_on_unmapped | default('skip' if __batchops_stage | default('run') != 'run' else omit) }}"
      over_quota: "{{ kueue_import_over_quota | default(omit) }}"
      hold_queues: "{{ kueue_import_hold_queues | default(omit) }}"
      webhook_exemption: "{{ kueue_import_webhook_exemption | default(omit) }}"
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  register: kueue_routing_result
  failed_when: false  # The next task fails in its place, with a summary and not a dump of every object.

- name: Report on the routes
  batchops.scheduling.report:
    role: kueue_routing
    registered: [kueue_routing_result]
    directory: "{{ batchops_report_dir | default(omit) }}"
    fail_on_drift: "{{ batchops_fail_on_drift | default(false) }}"
    # A rollout keeps the routes to a plan for as long as the import is one.
    dry_run_hint: >-
      To make it real, run {{ ((['with -e kueue_import_dry_run=false']
      if __batchops_stage | default('run') != 'run' and kueue_import_dry_run | default(false) | bool else [])
      + (['without --check'] if ansible_check_mode else [])) | join(' and ') }}
