---
argument_specs:
  main:
    short_description: Keep Volcano PodGroups for ordinary pods
    description:
      - Runs M(batchops.scheduling.volcano_podgroups) on the host's cluster, shows its report, and writes it to a file.
      - The host variables C(k8s_kubeconfig) and C(k8s_context) select the cluster.
        C(batchops_report_dir) and C(batchops_fail_on_drift) apply.
    author: batchops.scheduling maintainers
    options:
      volcano_podgroups_namespaces:
        description: The namespaces to look in.
        type: list
        elements: str
      volcano_podgroups_namespace_selector:
        description: A label selector for further namespaces to look in.
        type: str
      volcano_podgroups_scheduler_names:
        description: The values of a pod's C(schedulerName) that mean Volcano.
        type: list
        elements: str
        default: [volcano]
      volcano_podgroups_inherit_owner_annotations:
        description: Whether a group takes its size and its C(volcano.sh/) annotations from the pods' owner.
        type: bool
        default: true
      volcano_podgroups_state:
        description: V(absent) removes the groups that the role made, and their pods' annotations.
        type: str
        choices: [present, absent]
        default: present
      volcano_podgroups_prune:
        description: Whether to delete the groups of owners that have no pods left and will start none.
        type: bool
        default: true
      volcano_podgroups_workers:
        description: How many requests are in flight at once.
        type: int
        default: 8
      volcano_podgroups_qps:
        description: The most requests a second. V(0) means no limit.
        type: float
        default: 300
      volcano_podgroups_burst:
        description: How many requests may go out at once before the limit applies.
        type: int
        default: 500
