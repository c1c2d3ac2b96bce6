---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. The README lists what it has.
    release_date: '2026-12-25'
