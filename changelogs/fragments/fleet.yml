---
minor_changes:
  - playbooks - an invalid role variable is found before any role runs on that host.
  - all modules, playbooks - each cluster takes less time, above all on a Linux controller, so a fleet's plan ends much sooner.
  - playbooks - a fleet prints no report for a cluster with nothing to change, shows each warning once, and ends with one table.
  - all modules - a plan says "would import" or "would create", and counts of zero are left out of ``text``.
  - all modules - ``--diff`` shows a line for each object. Add ``-v`` for the full form, and for ``diff.before`` and ``diff.after``.
  - reports - ``summary.md`` and ``index.html`` open with what changes, what is at risk and what to do. They group failed and skipped objects by reason.
  - reports - quota tables show overruns and accelerators, and fold the other rows. The page fits a narrow window.
bugfixes:
  - kueue_import, kueue_workload - ``--diff`` shows a dry run's changes without ``--check``.
  - playbooks - a relative ``k8s_kubeconfig`` is the same file for the check of the inventory and for the roles.
