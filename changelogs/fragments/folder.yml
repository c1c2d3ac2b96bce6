---
major_changes:
  - The survey's ``proposal_dir`` is now ready to commit. It has an inventory, the rollout's settings and the RBAC that they
    need, so ``rollout.yml -i <folder>/inventory.yml --check`` takes no other setting.
minor_changes:
  - A role that RBAC refuses lists all the rights that its host lacks, as rules to paste and in the report's ``missing_rights``.
  - "``examples/rbac/apply.yml`` now allows creating and deleting Ray's kinds, TrainJobs and AppWrappers, by which Kueue confirms
    their pod sets. If you import none of them, take that rule out before you apply the file again."
  - "``ansible-doc`` marks ``fleet_gate``, ``fleet_report``, ``plan_failure``, ``preflight`` and ``report`` as private."
  - "``make sandbox`` starts the tutorial's cluster, which has no queues. ``make sandbox-with-queues`` starts the one that it had."
  - The example workflows use version 7 of ``checkout``, ``setup-python`` and ``upload-artifact``.
