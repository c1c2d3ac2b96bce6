---
major_changes:
  - The playbook ``explain``, the role ``kueue_explain`` and the module ``kueue_explain_info`` say why work waits, and whether a manifest would start.
