---
requires_ansible: ">=2.18.0"

action_groups:
  k8s:
    - kueue_backout
    - kueue_explain_info
    - kueue_import
    - kueue_queues
    - kueue_routing
    - kueue_survey_info
    - kueue_workload
    - pdb
    - pod_labels
    - podgroup
    - volcano_job
    - volcano_job_info
    - volcano_podgroups
