---
minor_changes:
  - >-
    podgroup, pdb - ``kinds`` also takes ``JobSet``, ``TrainJob``, ``RayCluster``, ``LeaderWorkerSet`` and ``all``. These
    get budgets, and PodGroups where their operator makes none.
