---
minor_changes:
  - playbooks - an invalid role variable is found before any role runs on that host.
  - playbooks - the inventory is checked in one task for the whole fleet, and a role that no host asks for costs nothing.
  - all modules - on a Linux controller they start in a fork of Ansible's worker, which makes a fleet's plan several times as fast.
  - playbooks - a fleet prints no report for a cluster with nothing to change, shows each warning once, and ends with one table.
  - all modules - a plan says "would import", and counts of zero are left out of ``text``.
  - all modules - ``--diff`` shows a line for each object. Add ``-v`` for the full form, and for ``diff.before`` and ``diff.after``.
  - reports - ``summary.md`` and ``index.html`` open with what changes, what is at risk and what to do. They group failed and skipped objects by reason.
  - reports - quota tables show overruns and accelerators, and fold the other rows. The page fits a narrow window.
bugfixes:
  - kueue_import, kueue_workload - ``--diff`` shows a dry run's changes without ``--check``.
  - playbooks - a relative ``k8s_kubeconfig`` is the same file for the check of the inventory and for the roles.
