---
- name: Explain the work
  batchops.scheduling.kueue_explain_info:
    kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
    context: "{{ k8s_context | default(omit) }}"
    namespaces: "{{ kueue_explain_namespaces | default(omit) }}"
    namespace_selector: "{{ kueue_explain_namespace_selector | default(omit) }}"
    names: "{{ kueue_explain_names | default(omit) }}"
    files: "{{ kueue_explain_files | default(omit) }}"
    objects: "{{ kueue_explain_objects | default(omit) }}"
    fail_on: "{{ kueue_explain_fail_on | default(omit) }}"
    kueue_namespace: "{{ kueue_explain_kueue_namespace | default(omit) }}"
    kueue_version: "{{ kueue_explain_kueue_version | default(omit) }}"
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  register: kueue_explain_result
  failed_when: false  # The next task fails in its place, with a summary and not a dump of every object.

- name: Report on the work
  batchops.scheduling.report:
    role: kueue_explain
    registered: [kueue_explain_result]
    directory: "{{ batchops_report_dir | default(omit) }}"
    fail_on_drift: "{{ batchops_fail_on_drift | default(false) }}"
