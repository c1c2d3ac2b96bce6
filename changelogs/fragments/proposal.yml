---
minor_changes:
  - kueue_import - a rule can match ``ownerKinds``, the kinds of the controllers above the work's pods.
  - kueue_survey_info - on a cluster that has queues, the proposal is the least edit for a new or resized pool, a new team or
    a new resource. The report's ``quota_changes`` has the old and new quota.
  - kueue_survey_info - a team's ResourceQuota, or its Volcano Queue's ``capability``, is its share. Allow listing
    ``resourcequotas`` for that.
  - kueue_survey_info - devices that come through claims are counted, and the survey prints the ``deviceClassMappings`` that
    Kueue lacks. Allow listing ``resourceslices`` to count those of the nodes.
bugfixes:
  - kueue_survey_info - a proposal could leave work that had run before waiting, or on nodes that cannot run it. It is now
    checked against the nodes and mended. Accelerators get a resource group of their own, and services get a ClusterQueue
    and a LocalQueue ``services`` whose quota is not lent. Queues from an earlier proposal stay as they are.
  - kueue_survey_info - AMD and Gaudi models, partitioned or shared GPUs, and preemptible accelerators get flavors of their own.
  - kueue_survey_info - NVIDIA's network cards are no longer taken for accelerators, and master, infra, cordoned and
    unreachable nodes give no quota. The capacity table counts each node once.
  - kueue_survey_info - an operator's own controller is no longer proposed for a queue.
