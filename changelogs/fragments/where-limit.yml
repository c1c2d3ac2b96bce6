---
bugfixes:
  - kueue_import, pod_labels - a ``where`` expression that takes too many steps on one object is an error, and no longer hangs the run.
