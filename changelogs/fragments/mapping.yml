---
minor_changes:
  - kueue_import - rules can match ``namespaces``, ``namespaceLabels`` and ``ownerLabels``, and can set ``toPriorityClass``.
  - kueue_import - where nothing else has an answer, ``queue_label`` is looked for on the topmost owner and then on the namespace.
  - kueue_import, kueue_workload - the report and the diff show each object's priority, where it came from, and its flavors.
  - kueue_import - the plan warns when a skip rule matches work that is already imported.
