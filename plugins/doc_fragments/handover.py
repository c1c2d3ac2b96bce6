"""Documentation that kueue_import and kueue_workload share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  state:
    description:
      - V(absent) undoes an import. It removes the labels, annotations and Workloads that imports added, and no others.
      - V(recovered) only cleans up after a killed run, and deletes our Workloads whose work has ended.
      - Neither needs a queue or a mapping.
    type: str
    choices: [present, absent, recovered]
    default: present
  dry_run:
    description: Only plan. Check mode does the same.
    type: bool
    default: true
  probe_writes:
    description:
      - Whether the plan tries its writes as server-side dry runs, to find out if RBAC or a webhook refuses them.
      - Turn it off to plan with an identity that can only read.
    type: bool
    default: true
  add_labels:
    description:
      - Labels for the imported objects and their Workloads.
      - They may not be Kueue's, nor replace a value that an object has from elsewhere.
    type: dict
    default: {}
  exclude_resource_prefixes:
    description: Resources not to charge. The default is Kueue's own setting, if its configuration can be read.
    type: list
    elements: str
  over_quota:
    description: What to do about work that takes a ClusterQueue over its nominal quota.
    type: str
    choices: [warn, fail]
    default: warn
  accept_risks:
    description: The risks to take.
    type: list
    elements: str
    default: []
    choices:
      unready: Import work that is pending or not ready, and pod groups that Kueue would come to take for unready
        when a pod finishes or is replaced. Otherwise it is skipped.
      foreign_owner: Import the pods and Jobs of unknown controllers, which could be preempted one by one.
        Otherwise they are skipped.
      preemption: Import although pending Workloads could preempt the work at once, which otherwise is an error. Also
        import work that would borrow where a sibling reclaims, which otherwise is skipped.
      admission_checks: Import although an admission check would start on the work, or the hold would cancel
        reservations. Otherwise that is an error. MultiKueue always is.
      gitops_hold: Import although a GitOps controller owns the LocalQueue's C(stopPolicy). Otherwise that is an error.
      topology: Import a job or pod group with a topology annotation onto a topology-aware flavor, although its
        assignment does not follow its pods and a lost node can evict all of it. Otherwise that is an error.
      spread: Charge a pod set that runs on the nodes of several flavors to the one that holds most of it.
        Otherwise that is an error.
      resize: Import work that changes size while it runs, such as a RayService or an elastic PyTorchJob, although
        Kueue then stops it. Otherwise it is skipped.
      deadline: Import work with the label C(kueue.x-k8s.io/max-exec-time-seconds), although Kueue stops it when that
        time has passed. Otherwise it is skipped.
      no_return: Import a job or pod group that its ClusterQueue would never admit again after an eviction.
        Otherwise it is skipped.
  single_pod_owners:
    description:
      - Controllers whose pods and Jobs are independent, and so are free of the risk V(foreign_owner).
      - Each is written as C(Kind.group), such as V(Workflow.argoproj.io).
    type: list
    elements: str
    default: []
  hold_queues:
    description: Whether to hold each LocalQueue during its import. Turn it off only where the Kueue manager is stopped.
    type: bool
    default: true
  webhook_exemption:
    description:
      - Kueue's webhook refuses to change the queue label of running work. This allows the run to exempt its own
        writes, by a C(matchConditions) entry that it takes out at the end.
    type: bool
    default: false
  kueue_namespace:
    description: Where to look for Kueue's ConfigMap, if its webhook configuration does not tell.
    type: str
    default: kueue-system
  kueue_version:
    description:
      - Kueue's version, such as V(v0.19.2). The default is the tag of its manager's image.
      - Work that some releases would stop is skipped while the version is unknown.
    type: raw
    version_added: 1.1.0
  wait_timeout:
    description: Seconds to wait for Kueue at each step, and for another run to release a queue.
    type: float
    default: 120
"""
