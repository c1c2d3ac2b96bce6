---
- name: Sync the PodGroups of ordinary pods
  batchops.scheduling.volcano_podgroups:
    kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
    context: "{{ k8s_context | default(omit) }}"
    namespaces: "{{ volcano_podgroups_namespaces | default(omit) }}"
    namespace_selector: "{{ volcano_podgroups_namespace_selector | default(omit) }}"
    scheduler_names: "{{ volcano_podgroups_scheduler_names }}"
    inherit_owner_annotations: "{{ volcano_podgroups_inherit_owner_annotations }}"
    # If the gang role ran before, in check mode its changes exist only in its plan.
    grouped_owners: "{{ gang_podgroup_result.report.links | default([]) | map(attribute='uid') | list }}"
    ungrouped_owners: "{{ gang_podgroup_result.report.ungrouped | default([]) }}"
    state: "{{ volcano_podgroups_state }}"
    prune: "{{ volcano_podgroups_prune }}"
    workers: "{{ volcano_podgroups_workers }}"
    qps: "{{ volcano_podgroups_qps }}"
    burst: "{{ volcano_podgroups_burst }}"
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  register: volcano_podgroups_result
  failed_when: false  # The next task fails in its place, with a summary and not a dump of every object.

- name: Report on the PodGroups of ordinary pods
  batchops.scheduling.report:
    role: volcano_podgroups
    registered: [volcano_podgroups_result]
    directory: "{{ batchops_report_dir | default(omit) }}"
    fail_on_drift: "{{ batchops_fail_on_drift | default(false) }}"
