---
minor_changes:
  - kueue_import - a LocalQueue with over 500 objects to import is held in up to ten turns, and admits new work in between.
  - kueue_import - a plan with ``probe_writes`` off now fails where Kueue's configuration shows that its webhook will refuse the import.
