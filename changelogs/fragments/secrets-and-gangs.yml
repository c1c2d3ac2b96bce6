---
security_fixes:
  - >-
    On ansible-core 2.22, the credentials of an inline kubeconfig reached the system log, and ``api_key`` and ``password``
    stayed in a registered result. On every version, the arguments and environment of an inline kubeconfig's exec plugin
    reached the system log. If you gave credentials in these ways, replace them.
minor_changes:
  - >-
    pdb - the new option ``unhealthy_pod_eviction_policy``, and the role's ``gang_unhealthy_pod_eviction_policy``, let a
    drain evict a pod that keeps crashing.
  - Modules run in a fork of Ansible's worker only on ansible-core 2.18 to 2.22, and in Ansible's usual way on later ones.
  - The requirements name urllib3 2.0 or later, which the modules import. Upgrade an older one.
bugfixes:
  - Ansible's own warnings about a module's options were lost from ansible-core 2.19 on.
  - A kubeconfig whose ``clusters``, ``users`` or ``contexts`` is not a list gets an error that says so.
  - >-
    pdb - a budget counts the job's pods where they are more than its spec says. An edit that touched no pod used to lower
    the budget and let an eviction through.
  - >-
    podgroup - ``minResources`` counts a resource that has only a limit, as GPUs usually do, and also sidecars, init
    containers and pod-level resources. The next run updates existing groups, which a drift check shows once.
  - >-
    podgroup - the MPI Operator's own groups and pods are left alone, and in other groups that we did not make, only the
    fields that options name are set. To resize such a group, change the job's ``schedulingPolicy`` or set ``min_member``
    and ``min_resources``.
  - >-
    podgroup - a RayJob's submitter, an MPIJob's launcher and the Jobs of a JobSet that has a group get no group of their
    own. One that an earlier release made is pruned when its Job ends.
  - >-
    podgroup, pdb - a suspended job keeps its group and its budget, so its pods no longer wait for the next run when it is
    resumed. To remove them, use ``state=absent`` with a ``label_selector``.
  - >-
    podgroup - ``minMember`` is never more than the pods that a job is sure to have, also under Kueue's partial admission
    and an elastic PyTorchJob's autoscaler. With scheduler-plugins it is 1 for a Job whose ``completions`` is not a
    multiple of its ``parallelism``, since the last wave would wait. Set ``min_member`` for the former size.
  - >-
    podgroup - pods that another scheduler placed are not linked if Volcano could then preempt some of them. Set ``relink``
    to link them anyway. To unlink those that an earlier release linked, run the ``gang`` role once with
    ``gang_state=absent`` and ``gang_pdb=false``, and then as usual.
