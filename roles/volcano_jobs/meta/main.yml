---
galaxy_info:
  author: batchops.scheduling maintainers
  description: Suspend, resume, restart or end Volcano Jobs
  license: Apache-2.0
  min_ansible_version: "2.18"
dependencies: []
