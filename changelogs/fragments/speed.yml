---
minor_changes:
  - Lists come compressed, and an import or a survey with nothing to do reads only the Workloads of its own namespaces.
