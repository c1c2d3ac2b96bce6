---
minor_changes:
  - Each object and error in a report has a ``code`` beside its words. Many messages are reworded, so match on the code.
bugfixes:
  - kueue_import - ``null`` in a field of a mapping file's rule is empty. It was read as the name "null", so the rule matched nothing.
  - kueue_import - an owner of another API group that is named CronJob, ReplicaSet, StatefulSet or Pod no longer passes for Kubernetes' own.
