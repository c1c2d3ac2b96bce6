---
release_summary: >-
  One path from a survey to a merged pull request. New work is routed to its queue, waiting work is explained, and a back-out
  takes everything out of Kueue again. Read the breaking changes before you upgrade, and before you upgrade Kueue to 0.20.
