---
bugfixes:
  - kueue_import, pod_labels - a ``where`` expression that would run without bound is refused at once.
