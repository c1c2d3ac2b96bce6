---
minor_changes:
  - kueue_import - the new option ``future_work`` queues what Deployments, StatefulSets and CronJobs create later, and restarts nothing.
  - kueue_import - without that option, the plan says how much will leak out of the queues.
