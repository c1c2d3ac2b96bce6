---
argument_specs:
  main:
    short_description: Keep a PodGroup and a disruption budget for each training job
    description:
      - Runs M(batchops.scheduling.podgroup), links the jobs' pods with M(batchops.scheduling.pod_labels), and runs
        M(batchops.scheduling.pdb). A full-size budget, the default, blocks node drains until its job ends.
      - The host variables C(k8s_kubeconfig) and C(k8s_context) select the cluster.
        C(batchops_report_dir) and C(batchops_fail_on_drift) apply.
    author: batchops.scheduling maintainers
    options:
      gang_namespaces:
        description: The namespaces to look in.
        type: list
        elements: str
      gang_namespace_selector:
        description: A label selector for further namespaces to look in.
        type: str
      gang_label_selector:
        description: Which jobs.
        type: str
      gang_kinds:
        description: Which kinds of job, or V(all). The default is those of the first six that the cluster serves.
        type: list
        elements: str
        choices:
          [PyTorchJob, TFJob, MPIJob, XGBoostJob, PaddleJob, JAXJob, JobSet, TrainJob, RayCluster, LeaderWorkerSet, Job, all]
      gang_scheduler:
        description: Whose PodGroups to make.
        type: str
        choices: [volcano, scheduler-plugins]
        default: volcano
      gang_scheduler_name:
        description: The C(schedulerName) that pod templates should have, if it is not the scheduler's usual one.
        type: str
      gang_min_member:
        description: The size of every gang, in place of each job's own.
        type: int
      gang_min_resources:
        description: The C(minResources) of every group, in place of each job's own.
        type: dict
      gang_queue:
        description: The Volcano Queue of every group. It also moves existing groups.
        type: str
      gang_priority_class:
        description: The PriorityClass of every group, for Volcano.
        type: str
      gang_schedule_timeout_seconds:
        description: How long scheduler-plugins waits for a whole gang.
        type: int
      gang_relink:
        description: Whether to also link pods that are in another PodGroup, or that Volcano could then preempt.
        type: bool
        default: false
      gang_pdb:
        description: Whether to manage budgets. V(false) leaves existing ones as they are.
        type: bool
        default: true
      gang_min_available:
        description: How many of a job's pods a drain must leave, or what percentage. The default is the gang's size.
        type: raw
      gang_max_unavailable:
        description: In place of O(gang_min_available), how many a drain may take, or what percentage.
        type: raw
      gang_unhealthy_pod_eviction_policy:
        description:
          - The budgets' C(unhealthyPodEvictionPolicy). V(AlwaysAllow) lets a drain evict a pod that is not ready.
          - The default is Kubernetes' own.
        type: str
        choices: [IfHealthyBudget, AlwaysAllow]
      gang_state:
        description: V(absent) removes the groups, links and budgets that the role made.
        type: str
        choices: [present, absent]
        default: present
      gang_prune:
        description: Whether to delete the groups and budgets of finished and deleted jobs.
        type: bool
        default: true
      gang_workers:
        description: How many requests are in flight at once.
        type: int
        default: 8
      gang_qps:
        description: The most requests a second. V(0) means no limit.
        type: float
        default: 300
      gang_burst:
        description: How many requests may go out at once before the limit applies.
        type: int
        default: 500
