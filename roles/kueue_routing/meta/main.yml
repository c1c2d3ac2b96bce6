---
galaxy_info:
  author: batchops.scheduling maintainers
  description: Give new work the queue that an import would have given it
  license: Apache-2.0
  min_ansible_version: "2.18"
dependencies: []
