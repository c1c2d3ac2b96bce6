---
major_changes:
  - >-
    kueue_routing - the new module, role and playbook ``routing`` give new work the queue that an import would have given
    it, or warn about or refuse work that names none. A rollout runs it where ``kueue_routing_mode`` is set.
minor_changes:
  - kueue_import - in a rollout without routing, a warning says how much of the imported work will leak out of the queues.
  - kueue_queues - ``prune`` keeps a WorkloadPriorityClass that a route names.
  - kueue_survey_info - ``not_routed`` in the report names the work that routing leaves alone, with the reason.
