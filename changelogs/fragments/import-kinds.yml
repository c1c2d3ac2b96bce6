---
major_changes:
  - >-
    kueue_import, kueue_workload - also import JobSet, TrainJob, MPIJob, XGBoostJob, PaddleJob, JAXJob, RayJob, RayCluster,
    RayService, AppWrapper, SparkApplication and LeaderWorkerSet. For kueue_import, name them in ``kinds`` or set it to
    ``[all]``. They need the new rules of ``examples/rbac``. Without ``kinds``, the plan says how much they would add.
minor_changes:
  - >-
    kueue_import, kueue_workload - ``single_pod_owners`` names controllers, such as Argo Workflows, whose pods may be
    imported one by one without accepting the risk ``foreign_owner`` for all.
