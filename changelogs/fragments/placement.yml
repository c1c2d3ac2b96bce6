---
major_changes:
  - >-
    kueue_import, kueue_workload - work on topology-aware flavors, and work with devices from ResourceClaimTemplates, can be
    imported. That needs ``list`` on ``topologies``, ``resourceclaimtemplates`` and ``deviceclasses``. A job or pod group
    with a topology annotation needs the new risk ``topology``.
minor_changes:
  - kueue_import, kueue_workload - with the new risk ``spread`` accepted, a job whose pods run on the nodes of several flavors can be imported.
  - >-
    kueue_import, kueue_workload - an admission check for another flavor is no risk. Nor is a provisioning check, which
    is written as ready so that no new capacity is asked for.
  - kueue_import - pods that have moved to another flavor's nodes, or out of their topology assignment, are reported as drift.
bugfixes:
  - >-
    kueue_import, kueue_workload - of the flavors that fit the nodes, the choice now heeds quota and ``nodeTaints``. A
    catch-all flavor with a GPU quota of 0 was charged for GPUs.
  - kueue_import, kueue_workload - an extended resource that a DeviceClass backs is charged under its mapped name.
  - kueue_import, kueue_workload - every missing flavor is named, and a ClusterQueue with no resource groups is an error.
