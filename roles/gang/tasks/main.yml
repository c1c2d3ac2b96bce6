---
- name: Check the budget's size before any PodGroup is written
  ansible.builtin.fail:
    msg: >-
      Set at most one of gang_min_available and gang_max_unavailable, to a whole number of pods or a percentage from 0%
      to 100%. They are now {{ __gang_sizes | to_json }}.
  vars:
    __gang_sizes: "{{ [gang_min_available | default(none), gang_max_unavailable | default(none)] }}"
    __gang_given: "{{ __gang_sizes | reject('none') | map('string') | map('trim') | list }}"
  when:
    - gang_pdb | bool
    - >-
      __gang_given | length > 1
      or __gang_given | reject('match', '([0-9]{1,9}|(100|[0-9]{1,2})%)$') | list | length > 0

# No module fails its task: the report fails in their place, with a summary and not a dump of every object.
- name: Keep the jobs' groups, links and budgets
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  block:
    - name: Sync the PodGroups
      batchops.scheduling.podgroup:
        kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
        context: "{{ k8s_context | default(omit) }}"
        namespaces: "{{ gang_namespaces | default(omit) }}"
        namespace_selector: "{{ gang_namespace_selector | default(omit) }}"
        label_selector: "{{ gang_label_selector | default(omit) }}"
        kinds: "{{ gang_kinds | default(omit) }}"
        scheduler: "{{ gang_scheduler }}"
        scheduler_name: "{{ gang_scheduler_name | default(omit) }}"
        min_member: "{{ gang_min_member | default(omit) }}"
        min_resources: "{{ gang_min_resources | default(omit) }}"
        queue: "{{ gang_queue | default(omit) }}"
        priority_class: "{{ gang_priority_class | default(omit) }}"
        schedule_timeout_seconds: "{{ gang_schedule_timeout_seconds | default(omit) }}"
        relink: "{{ gang_relink }}"
        state: "{{ gang_state }}"
        prune: "{{ gang_prune }}"
        workers: "{{ gang_workers }}"
        qps: "{{ gang_qps }}"
        burst: "{{ gang_burst }}"
      register: gang_podgroup_result
      failed_when: false

    - name: Sync the pods' links
      batchops.scheduling.pod_labels:
        kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
        context: "{{ k8s_context | default(omit) }}"
        selections: "{{ gang_podgroup_result.report.selections }}"
        workers: "{{ gang_workers }}"
        qps: "{{ gang_qps }}"
        burst: "{{ gang_burst }}"
      when: gang_podgroup_result.report.selections | default([]) | length > 0
      register: gang_links_result
      failed_when: false

    - name: Sync the disruption budgets
      batchops.scheduling.pdb:
        kubeconfig: "{{ k8s_kubeconfig | default(omit) }}"
        context: "{{ k8s_context | default(omit) }}"
        namespaces: "{{ gang_namespaces | default(omit) }}"
        namespace_selector: "{{ gang_namespace_selector | default(omit) }}"
        label_selector: "{{ gang_label_selector | default(omit) }}"
        kinds: "{{ gang_kinds | default(omit) }}"
        min_available: >-
          {{ gang_min_available | default(omit if gang_max_unavailable is defined else gang_min_member | default(omit)) }}
        max_unavailable: "{{ gang_max_unavailable | default(omit) }}"
        unhealthy_pod_eviction_policy: "{{ gang_unhealthy_pod_eviction_policy | default(omit) }}"
        state: "{{ gang_state }}"
        prune: "{{ gang_prune }}"
        workers: "{{ gang_workers }}"
        qps: "{{ gang_qps }}"
        burst: "{{ gang_burst }}"
      when:
        - gang_pdb | bool
        - gang_podgroup_result.report.links is defined  # It is not if that run failed as a whole.
      register: gang_pdb_result
      failed_when: false

- name: Report on the gangs
  batchops.scheduling.report:
    role: gang
    registered: [gang_podgroup_result, gang_links_result, gang_pdb_result]
    directory: "{{ batchops_report_dir | default(omit) }}"
    fail_on_drift: "{{ batchops_fail_on_drift | default(false) }}"
