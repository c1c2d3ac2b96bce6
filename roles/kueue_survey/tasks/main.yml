---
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
    # A rollout's plan comes before the import that may raise it.
    min_coverage: >-
      {{ {} if __batchops_stage | default('') == 'plan' and not ansible_check_mode and kueue_import_result.changed | default(false)
         else kueue_survey_min_coverage | default({}) }}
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
