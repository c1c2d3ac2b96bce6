---
requires_ansible: ">=2.18.0"

action_groups:
  k8s:
    - kueue_import
    - kueue_workload
    - pdb
    - pod_labels
    - podgroup
    - volcano_job
    - volcano_job_info
    - volcano_podgroups

plugin_routing:
  modules:
    kueue_import:
      action_plugin: batchops.scheduling.cluster_module
    kueue_workload:
      action_plugin: batchops.scheduling.cluster_module
    pdb:
      action_plugin: batchops.scheduling.cluster_module
    pod_labels:
      action_plugin: batchops.scheduling.cluster_module
    podgroup:
      action_plugin: batchops.scheduling.cluster_module
    volcano_job:
      action_plugin: batchops.scheduling.cluster_module
    volcano_job_info:
      action_plugin: batchops.scheduling.cluster_module
    volcano_podgroups:
      action_plugin: batchops.scheduling.cluster_module
