---
argument_specs:
  main:
    short_description: Say how much of a cluster runs under quota, and propose its queues
    description:
      - Runs M(batchops.scheduling.kueue_survey_info) on the host's cluster, shows its report, and writes it to a file.
      - The host variables C(k8s_kubeconfig) and C(k8s_context) select the cluster. C(batchops_report_dir) and
        C(batchops_fail_on_drift) apply.
      - On a host that has the variables of an import, the remedies follow those.
    author: batchops.scheduling maintainers
    options:
      kueue_survey_namespaces:
        description: The namespaces to look at. The default is all but the system's own.
        type: list
        elements: str
      kueue_survey_namespace_selector:
        description: A label selector for more namespaces.
        type: str
      kueue_survey_team_label:
        description: The label of pods, their topmost owners or their namespaces that names a team. Without it, a team is a namespace.
        type: str
      kueue_survey_min_coverage:
        description: From resources to the percentage of their use that must be under quota. The run fails below it.
        type: dict
      kueue_survey_proposal_dir:
        description: A folder on the controller, which gets an inventory, and each host's variables, queues and RBAC.
        type: str
      kueue_survey_kueue_namespace:
        description: Where Kueue's ConfigMap is, if its webhook configuration does not tell.
        type: str
      kueue_survey_kueue_version:
        description: Kueue's version, such as v0.19.2, for where the tag of its manager's image does not tell.
        type: raw
