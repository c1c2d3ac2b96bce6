---
galaxy_info:
  author: batchops.scheduling maintainers
  description: Keep Volcano PodGroups for ordinary pods
  license: Apache-2.0
  min_ansible_version: "2.18"
dependencies: []
