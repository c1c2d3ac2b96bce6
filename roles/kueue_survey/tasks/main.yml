---
# The remedies go by the host's own import. A rollout has just run it; elsewhere it is planned here, by reading alone.
- name: Plan the host's import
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
    future_work: "{{ kueue_import_future_work | default(omit) }}"
    add_labels: "{{ kueue_import_add_labels | default(omit) }}"
    exclude_resource_prefixes: "{{ kueue_import_exclude_resource_prefixes | default(omit) }}"
    over_quota: "{{ kueue_import_over_quota | default(omit) }}"
    accept_risks: "{{ kueue_import_accept_risks | default(omit) }}"
    single_pod_owners: "{{ kueue_import_single_pod_owners | default(omit) }}"
    hold_queues: "{{ kueue_import_hold_queues | default(omit) }}"
    webhook_exemption: "{{ kueue_import_webhook_exemption | default(omit) }}"
    kueue_namespace: "{{ kueue_import_kueue_namespace | default(omit) }}"
    kueue_version: "{{ kueue_import_kueue_version | default(omit) }}"
    dry_run: true
    probe_writes: false
    on_error: skip
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  when:
    - kueue_import_result is not defined
    - (kueue_import_namespaces | default([]) or kueue_import_namespace_selector | default('')) is truthy
  diff: false
  register: kueue_survey_import
  changed_when: false
  failed_when: false  # A survey also works where an import cannot, as before Kueue is installed.

- name: Survey the cluster
  batchops.scheduling.kueue_survey_info:
    kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
    context: "{{ k8s_context | default(omit) }}"
    namespaces: "{{ kueue_survey_namespaces | default(omit) }}"
    namespace_selector: "{{ kueue_survey_namespace_selector | default(omit) }}"
    team_label: "{{ kueue_survey_team_label | default(omit) }}"
    proposal_dir: "{{ kueue_survey_proposal_dir | default(omit) }}"
    kueue_namespace: "{{ kueue_survey_kueue_namespace | default(omit) }}"
    kueue_version: "{{ kueue_survey_kueue_version | default(omit) }}"
    min_coverage: "{{ kueue_survey_min_coverage | default(omit) }}"
    import_report: "{{ kueue_import_result.report | default(kueue_survey_import.report) | default(omit) }}"
    planned_queues: "{{ kueue_queues_result.planned | default(omit) }}"
    planned_routes: "{{ kueue_routing_result.planned | default(omit) }}"
    forecast: "{{ kueue_import_result is defined }}"
    # No merge is held up for work that its authors have no say in. The drift check fails for it.
    allow_late_work: "{{ __batchops_stage | default('run') != 'run' and not batchops_fail_on_drift | default(false) | bool }}"
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  register: kueue_survey_result
  failed_when: false  # The next task fails in its place, with a summary and not a dump of every object.

- name: Report on the survey
  batchops.scheduling.report:
    role: kueue_survey
    registered: [kueue_survey_result]
    directory: "{{ batchops_report_dir | default(omit) }}"
    fail_on_drift: "{{ batchops_fail_on_drift | default(false) }}"
