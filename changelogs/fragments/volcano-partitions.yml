---
bugfixes:
  - >-
    volcano_job_info, volcano_action - a task with ``partitionPolicy`` gets its ``minAvailable`` from its partitions, and
    ``RestartPartition`` is forecast to delete a whole partition.
