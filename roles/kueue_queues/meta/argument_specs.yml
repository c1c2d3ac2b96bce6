---
argument_specs:
  main:
    short_description: Apply Kueue's manifests without stopping running work
    description:
      - Runs M(batchops.scheduling.kueue_queues) on the host's cluster, shows its report, and writes it to a file.
      - The host variables C(k8s_kubeconfig) and C(k8s_context) select the cluster.
        C(batchops_report_dir) and C(batchops_fail_on_drift) apply.
    author: batchops.scheduling maintainers
    options:
      kueue_queues_files:
        description: Files of Kueue's manifests on the controller, or folders of them.
        type: list
        elements: str
      kueue_queues_objects:
        description: Manifests inline. An empty list with no files declares that there are none.
        type: list
        elements: dict
      kueue_queues_namespace:
        description: The namespace of the LocalQueues that name none. Those that name one keep it.
        type: str
      kueue_queues_prune:
        description: Whether to delete what an earlier run created and is no longer declared. What is in use stays.
        type: bool
        default: false
      kueue_queues_accept_risks:
        description: The ways in which the edits may stop or strand work.
        type: list
        elements: str
        choices: [preemption, drain, admission_checks, stranding, overcommit, default_queue]
        default: []
      kueue_queues_workers:
        description: How many requests are in flight at once.
        type: int
        default: 8
      kueue_queues_qps:
        description: The most requests a second. V(0) means no limit.
        type: float
        default: 300
      kueue_queues_burst:
        description: How many requests may go out at once before the limit applies.
        type: int
        default: 500
