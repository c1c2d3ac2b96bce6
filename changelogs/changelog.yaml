---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. The README lists what it has.
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
        - '``make demo`` and ``make test`` work in a folder whose name has a space,
          and the demo installs only what it runs.'
        - all modules - OIDC works with no ``client-secret`` or no ``id-token``, and
          an issuer that is down gets a plain error.
        - all modules - ``NO_PROXY`` is read as kubectl reads it. In it, ``.example.com``
          no longer covers ``example.com`` itself. In the option ``no_proxy`` it still
          does.
        - all modules - ``as-uid`` and ``as-user-extra`` are sent, and so are names
          and passwords beyond Latin-1.
        - all modules - a ``certificate-authority`` may be an intermediate or the
          server's own certificate.
        - all modules - a kubeconfig user with several credentials now connects as
          in kubectl. ``tokenFile`` comes before ``token``; a token or a password
          comes before OIDC and ``exec``; a client certificate comes before ``exec``;
          and a login in the server's URL comes before them all.
        - all modules - a refresh token that the OIDC issuer replaces is saved to
          the kubeconfig, unless ``persist_config`` is ``false``. Before, a run could
          leave you logged out.
        - all modules - an empty token file, a broken ``id-token`` or an unknown auth
          provider is an error, and not anonymous access.
        - all modules - an exec plugin with ``provideClusterInfo`` is told a CA that
          is given as a file.
        - kueue_import - a PyTorchJob or TFJob inside an AppWrapper is no longer imported
          without its parent.
        - kueue_import - a mapping file in UTF-32 needs no byte order mark.
        - kueue_import - a pod of a StatefulSet that another controller owns is a
          ``foreign_owner``, and a queue label on a CronJob no longer hides its Jobs.
        - kueue_import - a run with many queues and a low ``qps`` no longer stalls.
        - kueue_import - with ``on_error=skip``, one pod that cannot be imported no
          longer fails the others of its namespace.
        - kueue_import, kueue_workload - ``--diff`` shows a dry run's changes without
          ``--check``.
        - kueue_import, kueue_workload - a Kueue before 0.18 could not change the
          condition ``PodsReady`` of an imported Workload, so with ``waitForPodsReady``
          a group's replacement pod stayed gated. Undo such work and import it again.
        - kueue_import, kueue_workload - a drain, an urgent job or a lifted hold after
          the plan, and a label write that landed after the next run, could stop work.
          The plan is now checked until the labels are on.
        - kueue_import, kueue_workload - a mutating webhook or policy that changes
          a pod or job as it is labelled now fails the plan and is named. The final
          check notices work that was stopped and came back.
        - kueue_import, kueue_workload - a queue is released even if its hold annotation
          was removed, and its owner's next server-side apply of ``stopPolicy`` no
          longer conflicts. On a queue that 1.0.0 has held, that is so from its next
          import or undo on.
        - kueue_import, kueue_workload - an extended resource that a DeviceClass backs
          is charged under its mapped name.
        - kueue_import, kueue_workload - an import or an undo could stop work if Kueue
          lagged or hung. Both now go on only when Kueue has proved that it saw their
          writes.
        - kueue_import, kueue_workload - every missing flavor is named, and a ClusterQueue
          with no resource groups is an error.
        - kueue_import, kueue_workload - imported work gets the WorkloadPriorityClass
          ``default`` where Kueue gives it to new work.
        - kueue_import, kueue_workload - of the flavors that fit the nodes, the choice
          now heeds quota and ``nodeTaints``. A catch-all flavor with a GPU quota
          of 0 was charged for GPUs.
        - kueue_import, kueue_workload - the quota forecast leaves out pods that will
          not run again.
        - kueue_import, kueue_workload - the risk ``preemption`` covers other people's
          work that the import makes borrow.
        - kueue_import, kueue_workload - work that repeats an ``env`` name is skipped
          beside a Kueue that would stop it, or whose version is unknown.
        - kueue_import, pod_labels - a ``where`` expression that takes too many steps
          on one object is an error, and no longer hangs the run.
        - pdb - a Job's ``failedIndexes`` no longer count towards its budget.
        - playbooks - a relative ``k8s_kubeconfig`` is the same file for the check
          of the inventory and for the roles.
        - playbooks - on SIGTERM, ``ansible-playbook`` exits only after its modules
          have cleaned up. In a container they were killed with it, and queues stayed
          on hold.
        - podgroup - ``minMember`` is lowered for a job's last pods. With ``parallelism``
          4 and ``completions`` 6, the last two were never placed.
        - volcano_job_info, volcano_action - a task with ``partitionPolicy`` gets
          its ``minAvailable`` from its partitions, and ``RestartPartition`` is forecast
          to delete a whole partition.
      major_changes:
        - kueue_import, kueue_workload - also import JobSet, TrainJob, MPIJob, XGBoostJob,
          PaddleJob, JAXJob, RayJob, RayCluster, RayService, AppWrapper, SparkApplication
          and LeaderWorkerSet. For kueue_import, name them in ``kinds`` or set it
          to ``[all]``. They need the new rules of ``examples/rbac``. Without ``kinds``,
          the plan says how much they would add.
        - kueue_import, kueue_workload - work on topology-aware flavors, and work
          with devices from ResourceClaimTemplates, can be imported. That needs ``list``
          on ``topologies``, ``resourceclaimtemplates`` and ``deviceclasses``. A job
          or pod group with a topology annotation needs the new risk ``topology``.
        - kueue_queues - a new module and role, and the playbook ``queues``, apply
          Kueue's own manifests and refuse an edit that would stop running work. In
          ``rollout`` the role runs first, on hosts that set ``kueue_queues_files``
          or ``kueue_queues_objects``.
        - kueue_survey_info - a new module, with the role ``kueue_survey`` and the
          playbook ``survey``, says how much of a cluster runs under quota and why
          the rest does not, and proposes the queues that it lacks. That share is
          in the summary, the page and the metrics, and ``kueue_survey_min_coverage``
          fails a run below it.
      minor_changes:
        - all modules - ``--diff`` shows a line for each object. Add ``-v`` for the
          full form, and for ``diff.before`` and ``diff.after``.
        - all modules - a plan says "would import" or "would create", and counts of
          zero are left out of ``text``.
        - all modules - a run's first line says which kubeconfig or service account
          it uses.
        - all modules, playbooks - each cluster takes less time, above all on a Linux
          controller, so a fleet's plan ends much sooner.
        - examples - the GitHub and GitLab pipelines release held queues after a cancelled
          rollout.
        - kueue_import - a LocalQueue with over 500 objects to import is held in up
          to ten turns, and admits new work in between.
        - kueue_import - a plan with ``probe_writes`` off now fails where Kueue's
          configuration shows that its webhook will refuse the import.
        - kueue_import - pods that have moved to another flavor's nodes, or out of
          their topology assignment, are reported as drift.
        - kueue_import - rules can match ``namespaces``, ``namespaceLabels`` and ``ownerLabels``,
          and can set ``toPriorityClass``.
        - kueue_import - the new option ``future_work`` queues what Deployments, StatefulSets
          and CronJobs create later, and restarts nothing. It needs ``examples/rbac/future-work.yml``.
          Without the option, the plan says how much will leak out of the queues.
        - kueue_import - the new option ``move`` takes running work to another queue
          without a restart.
        - kueue_import - the plan warns when a skip rule matches work that is already
          imported.
        - kueue_import - where nothing else has an answer, ``queue_label`` is looked
          for on the topmost owner and then on the namespace.
        - kueue_import, kueue_workload - ``single_pod_owners`` names controllers,
          such as Argo Workflows, whose pods may be imported one by one without accepting
          the risk ``foreign_owner`` for all.
        - kueue_import, kueue_workload - an admission check for another flavor is
          no risk. Nor is a provisioning check, which is written as ready so that
          no new capacity is asked for.
        - kueue_import, kueue_workload - an undo that may not create a pod or Job
          marks the Workloads finished, which frees their quota, and a later run deletes
          them. The report lists them as ``finished_workloads``.
        - kueue_import, kueue_workload - drift shows the figures that differ, and
          the plan warns of a LocalQueue named ``default`` and of a Kueue before 0.14.
        - kueue_import, kueue_workload - the new option ``kueue_version`` states Kueue's
          version where its Deployment cannot be read.
        - kueue_import, kueue_workload - the report and the diff show each object's
          priority, where it came from, and its flavors.
        - kueue_import, kueue_workload - with the new risk ``spread`` accepted, a
          job whose pods run on the nodes of several flavors can be imported.
        - playbooks - a fleet prints no report for a cluster with nothing to change,
          shows each warning once, and ends with one table.
        - playbooks - an invalid role variable is found before any role runs on that
          host.
        - podgroup, pdb - MPIJobs of ``kubeflow.org/v2beta1`` get their groups and
          budgets, sized as the MPI operator sizes them. Without ``list`` on them,
          a run that names no ``kinds`` warns and goes on with the others.
        - podgroup, pdb - ``kinds`` also takes ``JobSet``, ``TrainJob``, ``RayCluster``,
          ``LeaderWorkerSet`` and ``all``. These get budgets, and PodGroups where
          their operator makes none.
        - podgroup, pdb - a kind that the cluster serves only in an unknown version
          gets a warning.
        - podgroup, volcano_podgroups - a PodGroup that stays in another queue than
          its owner names gets a warning.
        - reports - ``summary.md`` and ``index.html`` open with what changes, what
          is at risk and what to do. They group failed and skipped objects by reason.
        - reports - quota tables show overruns and accelerators, and fold the other
          rows. The page fits a narrow window.
        - rollout - the import is planned against the queues as they will be, so a
          plan shows the whole result on a cluster with no queues yet. In your own
          playbooks, the option ``planned_queues`` of kueue_import does the same.
      release_summary: 'Takes a cluster from no queues to every GPU under quota: a
        survey proposes the queues, and one rollout declares them and imports every
        kind of job that Kueue manages. It also mends ways in which an import or an
        undo could stop work beside a slow Kueue or another webhook, and a flaw in
        OIDC logins, so every user of 1.0.0 should upgrade. Its variables and RBAC
        keep working.'
      security_fixes:
        - all modules - ``insecure-skip-tls-verify`` with the text ``"false"`` no
          longer turns verification off.
        - all modules - an OIDC issuer's certificate is now verified before a refresh
          token is sent. If your issuer has a private CA, give it as ``idp-certificate-authority``,
          as for kubectl.
    fragments:
      - 1.1.0.yml
      - connect-as-kubectl.yml
      - first-command.yml
      - fleet.yml
      - future-work.yml
      - gang-kinds.yml
      - gangs.yml
      - holds.yml
      - import-kinds.yml
      - mapping.yml
      - move.yml
      - placement.yml
      - queues.yml
      - slow-kueue.yml
      - stopping.yml
      - survey.yml
      - volcano-partitions.yml
      - where-limit.yml
    modules:
      - description: Apply Kueue's manifests without stopping running work
        name: kueue_queues
        namespace: ''
      - description: Say how much of a cluster runs under quota, and propose its queues
        name: kueue_survey_info
        namespace: ''
    release_date: '2026-12-26'
