---
galaxy_info:
  author: batchops.scheduling maintainers
  description: Apply Kueue's manifests without stopping running work
  license: Apache-2.0
  min_ansible_version: "2.18"
dependencies: []
