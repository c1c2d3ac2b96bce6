---
argument_specs:
  main:
    short_description: Give new work the queue that an import would have given it
    description:
      - Runs M(batchops.scheduling.kueue_routing) on the host's cluster, shows its report, and writes it to a file.
      - The namespaces, kinds, mapping, accepted risks and limits are those of the C(kueue_import_) variables.
      - After a real import in the same play, it also imports the work that arrived before the routes were in force.
      - The host variables C(k8s_kubeconfig) and C(k8s_context) select the cluster.
        C(batchops_report_dir) and C(batchops_fail_on_drift) apply.
    author: batchops.scheduling maintainers
    options:
      kueue_routing_mode:
        description: Whether new work with no queue label gets its queue, a warning or a refusal.
        type: str
        choices: [route, warn, deny]
      kueue_routing_state:
        description: With V(absent), the routes of the namespaces are removed.
        type: str
        choices: [present, absent]
        default: present
      kueue_import_dry_run:
        description: While this is true, a rollout only plans the routes. The playbook C(routing) plans with C(--check).
        type: bool
