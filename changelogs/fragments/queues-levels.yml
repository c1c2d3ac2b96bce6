---
bugfixes:
  - kueue_queues - the removal of a Topology's level is also refused as stranding if work names that level only in
    ``podsetSliceRequiredTopologyConstraints``.
