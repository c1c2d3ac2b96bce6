---
minor_changes:
  - kueue_queues - the option ``namespace`` (``kueue_queues_namespace``) gives a namespace to LocalQueues that name none.
  - "kueue_queues - ``objects: []`` with ``prune`` deletes the last object. An empty file is still an error."
  - >-
    kueue_queues - a Topology's ``levels`` and a topology-aware flavor's ``tolerations`` can change where the cluster
    allows it, as Kueue 0.20 does. A warning names manifests in a version that the cluster does not serve.
breaking_changes:
  - >-
    kueue_queues - a field that is misspelt, misplaced, of the other API version or unknown to the cluster is refused.
    It used to be left out, which reset the live setting. Run with ``--check``, and correct the lines that it names.
  - >-
    kueue_queues - values in files are read as kubectl reads them. Put quotes around text such as ``0819``, ``1e3``,
    ``y`` and ``true``, also in a proposal that an earlier survey wrote, and around quantities such as ``0.5``. To leave
    a field out, omit it; an empty string no longer does that.
  - >-
    kueue_queues - a folder with a kustomization or a Helm chart is refused, since its raw files are not what is applied.
    Give the output of ``kubectl kustomize`` or ``helm template`` instead.
  - >-
    kueue_queues - edits that used to pass with a warning or none are refused. These are an edit that leaves work waiting
    for ever, renaming a flavor or ClusterQueue in use, and a LocalQueue named ``default`` that would block edits. To
    make one anyway, add ``stranding``, ``overcommit`` or ``default_queue`` to ``accept_risks``.
  - >-
    Mapping files and manifests must be valid YAML or JSON, in UTF-8 or in UTF-16 with a byte order mark. If one is refused,
    save it as UTF-8, and remove ``//`` comments, lines of tabs and unquoted no-break spaces. Define each anchor once in
    the document that uses it, and put ``<<`` before the keys that override it.
bugfixes:
  - kueue_queues - a file that begins with ``{`` and goes on as YAML keeps its indentation, and so its nested fields.
  - >-
    kueue_queues - pruning keeps a LocalQueue or priority class that a CronJob, Deployment or other controller still names,
    and the only lender of an idle ClusterQueue.
  - >-
    kueue_queues - files whose aliases or keys unfold past the limits, and loops of symbolic links, are refused at once.
    They used to exhaust memory or hang.
  - kueue_survey_info - a proposal quotes names such as ``0819``, ``1e3`` and ``y``, so that kubectl takes it.
