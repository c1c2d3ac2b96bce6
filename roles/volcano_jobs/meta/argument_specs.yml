---
argument_specs:
  main:
    short_description: Suspend, resume, restart or end Volcano Jobs
    description:
      - B(Suspending a job deletes its pods.) So does restarting, terminating or completing it. C(--check) shows the plan.
      - Runs M(batchops.scheduling.volcano_job) on the host's cluster, shows its report, and writes it to a file.
      - The host variables C(k8s_kubeconfig) and C(k8s_context) select the cluster.
        C(batchops_report_dir) and C(batchops_fail_on_drift) apply.
    author: batchops.scheduling maintainers
    options:
      volcano_jobs_list:
        description: Which jobs are to be in which state. The items are handled together, not in order.
        type: list
        elements: dict
        default: []
        options:
          namespace:
            description: The namespace of the jobs.
            type: str
            required: true
          name:
            description: The name of one job.
            type: str
          label_selector:
            description: Which jobs, in place of a name.
            type: str
          state:
            description: The state to bring them to.
            type: str
            required: true
            choices: [suspended, running, restarted, terminated, completed]
          token:
            description: Required for V(restarted), which happens at most once for each token.
            type: str
          force:
            description: Resume or restart even if that uses up C(maxRetry), which leaves the job Failed.
            type: bool
          wait:
            description: O(volcano_jobs_wait) for this item.
            type: bool
          accept_pending:
            description: O(volcano_jobs_accept_pending) for this item.
            type: bool
      volcano_jobs_wait:
        description: Whether to wait for each job's phase.
        type: bool
        default: true
      volcano_jobs_accept_pending:
        description: Whether a resumed or restarted job has arrived once it is Pending, waiting for the scheduler.
        type: bool
        default: false
      volcano_jobs_wait_timeout:
        description: Seconds to wait, for all jobs together. Then our pending Commands are withdrawn.
        type: float
        default: 300
      volcano_jobs_on_error:
        description: With V(stop), one job that fails the plan means no Command at all. With V(skip), the others go on.
        type: str
        choices: [stop, skip]
        default: stop
      volcano_jobs_workers:
        description: How many requests are in flight at once.
        type: int
        default: 8
      volcano_jobs_qps:
        description: The most requests a second, on average. V(0) means no limit.
        type: float
        default: 300
      volcano_jobs_burst:
        description: How many requests may go out at once before the rate applies.
        type: int
        default: 500
