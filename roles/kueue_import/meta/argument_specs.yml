---
argument_specs:
  main:
    short_description: Import running pods and jobs into Kueue without stopping them
    description:
      - Runs M(batchops.scheduling.kueue_import) on the host's cluster, shows its report, and writes it to a file.
      - The host variables C(k8s_kubeconfig) and C(k8s_context) select the cluster.
        C(batchops_report_dir) and C(batchops_fail_on_drift) apply.
    author: batchops.scheduling maintainers
    options:
      kueue_import_namespaces:
        description: The namespaces to look in.
        type: list
        elements: str
      kueue_import_namespace_selector:
        description: A label selector for further namespaces to look in.
        type: str
      kueue_import_label_selector:
        description: Which objects to look at.
        type: str
      kueue_import_created_before:
        description: The cut-over time, such as 2026-03-01T00:00:00Z. Newer work is skipped.
        type: raw
      kueue_import_kinds:
        description: Which kinds to import, by name, or V(all). The default is Pod, Job, PyTorchJob and TFJob.
        type: list
        elements: str
      kueue_import_queue_label:
        description: The label whose values the map is about.
        type: str
      kueue_import_queue_mapping:
        description: A map from values of that label to LocalQueues.
        type: dict
      kueue_import_mapping_file:
        description: A file on the controller with a flat map or a list of rules.
        type: str
      kueue_import_rules:
        description: Mapping rules, tried before those of the file.
        type: list
        elements: dict
      kueue_import_future_work:
        description: Also queue what Deployments and CronJobs create later.
        type: bool
        default: false
      kueue_import_move:
        description: Move running work whose mapping now names another queue.
        type: bool
        default: false
      kueue_import_add_labels:
        description: Labels to put on the imported objects and their Workloads.
        type: dict
        default: {}
      kueue_import_exclude_resource_prefixes:
        description: Resources not to charge. The default is Kueue's own setting, if it can be read.
        type: list
        elements: str
      kueue_import_dry_run:
        description: Whether only to plan.
        type: bool
        default: true
      kueue_import_probe_writes:
        description: Whether the plan tries its writes as server-side dry runs.
        type: bool
        default: true
      kueue_import_state:
        description: V(absent) undoes an import. V(recovered) only cleans up after a killed run.
        type: str
        choices: [present, absent, recovered]
        default: present
      kueue_import_on_error:
        description: Whether one object that fails the plan means no write at all, or the rest is imported.
        type: str
        choices: [stop, skip]
        default: stop
      kueue_import_on_unmapped:
        description:
          - Whether work that the mapping says nothing of fails the plan, or is skipped with a warning.
          - The default is V(skip) in a rollout, and V(fail) elsewhere.
        type: str
        choices: [fail, skip]
      kueue_import_over_quota:
        description: What to do when the import takes a ClusterQueue over its nominal quota.
        type: str
        choices: [warn, fail]
        default: warn
      kueue_import_accept_risks:
        description: The risks to accept, by name.
        type: list
        elements: str
        choices:
          [unready, foreign_owner, preemption, admission_checks, gitops_hold,
           topology, spread, resize, deadline, no_return]
        default: []
      kueue_import_single_pod_owners:
        description: The controllers, as Kind.group, whose pods are independent and may be imported one by one.
        type: list
        elements: str
        default: []
      kueue_import_hold_queues:
        description: Whether to hold each LocalQueue meanwhile. Turn it off only where the Kueue manager is stopped.
        type: bool
        default: true
      kueue_import_webhook_exemption:
        description: Whether the run may exempt its own label writes from Kueue's webhook.
        type: bool
        default: false
      kueue_import_kueue_namespace:
        description: The namespace of Kueue's ConfigMap.
        type: str
        default: kueue-system
      kueue_import_kueue_version:
        description: Kueue's version, such as v0.19.2, for where the tag of its manager's image does not tell.
        type: raw
      kueue_import_wait_timeout:
        description: Seconds to wait for Kueue at each step.
        type: float
        default: 120
      kueue_import_workers:
        description: How many requests are in flight at once.
        type: int
        default: 8
      kueue_import_qps:
        description: The most requests a second. V(0) means no limit.
        type: float
        default: 300
      kueue_import_burst:
        description: How many requests may go out at once before the limit applies.
        type: int
        default: 500
