---
argument_specs:
  main:
    short_description: Take all work out of Kueue without stopping it
    description:
      - Runs M(batchops.scheduling.kueue_backout) on the host's cluster, shows its report, and writes it to a file.
      - The module's other options and its limits are those of the C(kueue_import_) variables, but for C(dry_run).
      - The host variables C(k8s_kubeconfig) and C(k8s_context) select the cluster.
        C(batchops_report_dir) and C(batchops_fail_on_drift) apply.
    author: batchops.scheduling maintainers
    options:
      kueue_backout_dry_run:
        description: Only plan, whatever C(kueue_import_dry_run) says.
        type: bool
        default: true
      kueue_import_namespaces:
        description: The namespaces whose work leaves Kueue.
        type: list
        elements: str
      kueue_import_namespace_selector:
        description: A label selector for further namespaces.
        type: str
