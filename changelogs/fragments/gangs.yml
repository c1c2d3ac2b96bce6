---
minor_changes:
  - >-
    podgroup, pdb - MPIJobs of ``kubeflow.org/v2beta1`` get their groups and budgets, sized as the MPI operator sizes
    them. Without ``list`` on them, a run that names no ``kinds`` warns and goes on with the others.
  - podgroup, pdb - a kind that the cluster serves only in an unknown version gets a warning.
  - podgroup, volcano_podgroups - a PodGroup that stays in another queue than its owner names gets a warning.
bugfixes:
  - >-
    podgroup - ``minMember`` is lowered for a job's last pods. With ``parallelism`` 4 and ``completions`` 6, the last two
    were never placed.
  - pdb - a Job's ``failedIndexes`` no longer count towards its budget.
