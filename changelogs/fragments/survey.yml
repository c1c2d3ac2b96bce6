---
major_changes:
  - >-
    The new playbook ``survey`` says how much of a cluster runs under quota and why the rest does not, and proposes the queues
    that it lacks. Coverage is in the summary, the page and the metrics, and ``kueue_survey_min_coverage`` fails a run below it.
minor_changes:
  - rollout - the import is planned against the queues as they will be, so a plan shows the whole result on a cluster with no queues yet.
