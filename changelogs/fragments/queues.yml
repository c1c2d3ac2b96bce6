---
major_changes:
  - >-
    kueue_queues - a new module and role, and the playbook ``queues``, apply Kueue's own manifests and refuse an edit that
    would stop running work. In ``rollout`` the role runs first, on hosts that set ``kueue_queues_files`` or
    ``kueue_queues_objects``.
