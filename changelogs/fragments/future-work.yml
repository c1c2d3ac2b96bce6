---
minor_changes:
  - >-
    kueue_import - the new option ``future_work`` queues what Deployments, StatefulSets and CronJobs create later, and restarts
    nothing. It needs ``examples/rbac/future-work.yml``. Without the option, the plan says how much will leak out of the queues.
