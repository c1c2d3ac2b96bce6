---
galaxy_info:
  author: batchops.scheduling maintainers
  description: Keep a PodGroup and a disruption budget for each training job
  license: Apache-2.0
  min_ansible_version: "2.18"
dependencies: []
