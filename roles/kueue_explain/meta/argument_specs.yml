---
argument_specs:
  main:
    short_description: Say why work waits in Kueue, and whether a manifest would start
    description:
      - Runs M(batchops.scheduling.kueue_explain_info) on the host's cluster, shows its report, and writes it to a file.
      - The host variables C(k8s_kubeconfig) and C(k8s_context) select the cluster. C(batchops_report_dir) applies.
    author: batchops.scheduling maintainers
    options:
      kueue_explain_namespaces:
        description: The namespaces whose work to explain. If there is exactly one, it is also that of manifests that name none.
        type: list
        elements: str
      kueue_explain_namespace_selector:
        description: A label selector for more namespaces.
        type: str
      kueue_explain_names:
        description: Explain only the jobs, pods and Workloads with these names.
        type: list
        elements: str
      kueue_explain_files:
        description: Files or folders with manifests of work that has not been submitted, to explain instead.
        type: list
        elements: str
      kueue_explain_objects:
        description: More such manifests, inline.
        type: list
        elements: dict
      kueue_explain_fail_on:
        description: The verdicts that fail the run.
        type: list
        elements: str
        choices: [never, stuck, unknown, waits, unqueued, preempts, starts]
      kueue_explain_kueue_namespace:
        description: Where Kueue's ConfigMap is, if its webhook configuration does not tell.
        type: str
      kueue_explain_kueue_version:
        description: Kueue's version, such as v0.19.2, for where the tag of its manager's image does not tell.
        type: raw
