---
major_changes:
  - >-
    kueue_survey_info - a new module, with the role ``kueue_survey`` and the playbook ``survey``, says how much of a cluster
    runs under quota and why the rest does not, and proposes the queues that it lacks. That share is in
    the summary, the page and the metrics, and ``kueue_survey_min_coverage`` fails a run below it.
minor_changes:
  - >-
    rollout - the import is planned against the queues as they will be, so a plan shows the whole result on a cluster with no
    queues yet. In your own playbooks, the option ``planned_queues`` of kueue_import does the same.
