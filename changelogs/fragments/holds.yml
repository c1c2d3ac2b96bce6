---
minor_changes:
  - kueue_import - a large LocalQueue is held several times, and admits new work in between.
  - kueue_import - a plan with ``probe_writes`` off now fails where Kueue's configuration shows that its webhook will refuse the import.
