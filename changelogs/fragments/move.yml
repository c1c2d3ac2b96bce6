---
minor_changes:
  - kueue_import - the new option ``move`` takes running work to another queue without a restart.
