---
galaxy_info:
  author: batchops.scheduling maintainers
  description: Import running pods and jobs into Kueue without stopping them
  license: Apache-2.0
  min_ansible_version: "2.18"
dependencies: []
