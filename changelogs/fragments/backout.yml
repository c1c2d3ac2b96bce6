---
minor_changes:
  - kueue_backout - the new playbook ``backout.yml``, with its role and module, removes the routes of the import's namespaces and
    takes all their work out of Kueue. Nothing that runs is restarted, and what waited starts.
bugfixes:
  - kueue_import - an undo also takes back the Job that a queued CronJob makes during the run, and the Workload that a lagging
    Kueue makes for waiting work.
  - kueue_import - an undo does not resume a CronJob's Job that someone has suspended by hand, and leaves one whose nodes or
    cluster an admission check has found.
