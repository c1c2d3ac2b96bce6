---
minor_changes:
  - kueue_import, kueue_workload - the new option ``kueue_version`` states Kueue's version where its Deployment cannot be read.
  - kueue_import, kueue_workload - drift shows the figures that differ, and the plan warns of a LocalQueue named ``default`` and of a Kueue before 0.14.
  - >-
    kueue_import, kueue_workload - an undo that may not create a pod or Job marks the Workloads finished, which frees their
    quota, and a later run deletes them. The report lists them as ``finished_workloads``.
bugfixes:
  - >-
    kueue_import, kueue_workload - an import or an undo could stop work if Kueue lagged or hung. Both now go
    on only when Kueue has proved that it saw their writes.
  - >-
    kueue_import, kueue_workload - a drain, an urgent job or a lifted hold after the plan, and a label write that landed after
    the next run, could stop work. The plan is now checked until the labels are on.
  - >-
    kueue_import, kueue_workload - a mutating webhook or policy that changes a pod or job as it is labelled now fails the
    plan and is named. The final check notices work that was stopped and came back.
  - kueue_import, kueue_workload - imported work gets the WorkloadPriorityClass ``default`` where Kueue gives it to new work.
  - kueue_import, kueue_workload - the risk ``preemption`` covers other people's work that the import makes borrow.
  - kueue_import, kueue_workload - work that repeats an ``env`` name is skipped beside a Kueue that would stop it, or whose version is unknown.
  - kueue_import - a pod of a StatefulSet that another controller owns is a ``foreign_owner``, and a queue label on a CronJob no longer hides its Jobs.
  - kueue_import, kueue_workload - the quota forecast leaves out pods that will not run again.
  - >-
    kueue_import, kueue_workload - a queue is released even if its hold annotation was removed, and its owner's next
    server-side apply of ``stopPolicy`` no longer conflicts. On a queue that 1.0.0 has held, that is so from its next import
    or undo on.
  - kueue_import - a run with many queues and a low ``qps`` no longer stalls.
  - kueue_import - with ``on_error=skip``, one pod that cannot be imported no longer fails the others of its namespace.
