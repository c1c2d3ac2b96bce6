---
galaxy_info:
  author: batchops.scheduling maintainers
  description: Take all work out of Kueue without stopping it
  license: Apache-2.0
  min_ansible_version: "2.18"
dependencies: []
