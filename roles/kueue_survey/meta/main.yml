---
galaxy_info:
  author: batchops.scheduling maintainers
  description: Say how much of a cluster runs under quota, and propose its queues
  license: Apache-2.0
  min_ansible_version: "2.18"
dependencies: []
