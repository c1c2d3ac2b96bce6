---
galaxy_info:
  author: batchops.scheduling maintainers
  description: Say why work waits in Kueue, and whether a manifest would start
  license: Apache-2.0
  min_ansible_version: "2.18"
dependencies: []
