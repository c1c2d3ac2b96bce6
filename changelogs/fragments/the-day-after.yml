---
breaking_changes:
  - kueue_import - before you upgrade Kueue to 0.20, run the import until it changes nothing and finds no drift. That Kueue stops work whose
    Workload from release 1.0.0 or 1.1.0 lacks a ``topologyRequest`` that it compares. The import mends those with nothing
    restarted, which needs the right to create and delete pods and Jobs, and fails where it cannot.
  - kueue_import - ``future_work`` no longer queues StatefulSets, and the pods of StatefulSets and LeaderWorkerSets are imported
    one by one, since Kueue stopped the groups when they were scaled or lost a pod. Every run names the groups of release
    1.1.0. To be rid of them, apply ``examples/rbac/future-work.yml`` again, undo the import in those namespaces, and import
    again. Nothing restarts.
  - kueue_import - work that Kueue would stop later is skipped, where it was imported with a warning or with none. The new risks
    are ``resize`` (RayServices and elastic jobs), ``deadline`` and ``no_return``. ``preemption`` also covers borrowing where a
    sibling reclaims, and ``unready`` a pod group whose pods have a controller, or can finish beside Kueue before 0.20. To import
    such work as before, add the risk to ``accept_risks``.
  - kueue_import - ``future_work`` refuses a Deployment or CronJob whose namespace the ClusterQueue does not select, or whose work
    is larger than all its quota, since that work would wait for ever. Correct the queue, or skip it with a rule.
  - kueue_import, kueue_survey_info - Kueue before 0.14 is refused, where they warned. Upgrade Kueue first. An undo still works.
minor_changes:
  - kueue_import - the plan names the steps at which Kueue stops the imported work by design, and the report has them in
    ``stopped_by``.
  - kueue_import - the rules follow Kueue up to 0.20. Beside a newer one, a run says so, and has it confirm the pod sets.
  - kueue_import - ``move`` with ``future_work`` moves queued Deployments and CronJobs too.
  - kueue_import, kueue_survey_info - a job whose pods ask for more than its spec is named with both figures, and coverage follows
    the pods.
bugfixes:
  - kueue_import - Workloads have the ``topologyRequest`` that Kueue derives, on every flavor.
  - kueue_import - a Job that was undone after an eviction, and imported into another queue, starts again after the next one.
  - kueue_import - the undo finds a Deployment whose record a rollback or a replace has dropped, works in a stalled rollout,
    frees the pods and a CronJob's Jobs that wait, and leaves no marks for a rollback to restore.
  - kueue_import - the undo takes back a job that Kueue has given a Workload of its own, and skips one whose template has
    Kueue's topology gate, whose later pods would never have run.
  - kueue_import - ``future_work`` fails if a Deployment lost pods or began a rollout while it was frozen. A pod that was made
    meanwhile is imported by the next run, and every run thaws a Deployment that a killed run has left paused.
  - kueue_import - a suspended Ray worker group no longer fails the import, and a JobSet with a coordinator or long names can be
    moved.
  - podgroup - a LeaderWorkerSet with ``groupIdentity`` Hash no longer gets PodGroups that none of its pods can join.
  - kueue_import - a gated pod that Kueue has made no Workload for yet counts as a rival that could preempt.
  - kueue_import - the pods of a LeaderWorkerSet with ``groupIdentity`` Hash are imported, and so is a worker that was replaced
    alone. Every run says what leaks from such a set.
