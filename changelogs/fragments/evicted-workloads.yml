---
bugfixes:
  - kueue_import, kueue_queues - an evicted Workload that still holds quota counts both as work that can be preempted and as
    work that will want quota again, as it does for Kueue.
