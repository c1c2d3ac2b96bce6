---
breaking_changes:
  - >-
    rollout - work that has no mapping is skipped with a warning, and no longer fails the plan of the whole fleet. To have it
    fail, set ``kueue_import_on_unmapped: fail``. The playbook ``import`` and the module are as before.
  - >-
    rollout - ``kueue_survey_min_coverage`` only warns where work that is newer than ``created_before`` makes the
    difference. To have that fail, run with ``batchops_fail_on_drift``, as the example's nightly check does.
  - >-
    kueue_survey - with ``batchops_fail_on_drift``, a check fails where work has leaked out of the queues. Before you
    upgrade a nightly check, give the work that is to stay outside a rule with ``skip: true``.
minor_changes:
  - >-
    reports - the summary and the page open with coverage now and after, what restarts, what stays outside and whether new
    work is routed. Then come quota from old to new and the lines for Git. There is a new metric, ``batchops_leaked_pods``.
  - kueue_survey - in a plan, ``min_coverage`` judges the coverage after the import.
  - kueue_survey - the remedies follow the host's own import settings. Work that a rule skips has the remedy ``rule``.
bugfixes:
  - reports - borrowing within a queue's limits is not called an overrun, and skipped objects are not counted as at risk.
  - reports - a plan does not advise ``kueue_import_dry_run=false`` where that is set.
  - reports - on a narrow page, the figures of coverage have their own labels.
  - examples - take ``display_ok_hosts = false`` out of your copy of ``ansible.cfg``, since it hides warnings.
