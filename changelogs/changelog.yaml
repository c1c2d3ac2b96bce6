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
  1.2.0:
    changes:
      breaking_changes:
        - Mapping files and manifests must be valid YAML or JSON, in UTF-8 or in UTF-16
          with a byte order mark. If one is refused, save it as UTF-8, and remove
          ``//`` comments, lines of tabs and unquoted no-break spaces. Define each
          anchor once in the document that uses it, and put ``<<`` before the keys
          that override it.
        - kueue_import - ``future_work`` no longer queues StatefulSets, and the pods
          of StatefulSets and LeaderWorkerSets are imported one by one, since Kueue
          stopped the groups when they were scaled or lost a pod. Every run names
          the groups of release 1.1.0. To be rid of them, apply ``examples/rbac/future-work.yml``
          again, undo the import in those namespaces, and import again. Nothing restarts.
        - kueue_import - ``future_work`` refuses a Deployment or CronJob whose namespace
          the ClusterQueue does not select, or whose work is larger than all its quota,
          since that work would wait for ever. Correct the queue, or skip it with
          a rule.
        - kueue_import - before you upgrade Kueue to 0.20, run the import until it
          changes nothing and finds no drift. That Kueue stops work whose Workload
          from release 1.0.0 or 1.1.0 lacks a ``topologyRequest`` that it compares.
          The import mends those with nothing restarted, which needs the right to
          create and delete pods and Jobs, and fails where it cannot.
        - kueue_import - work that Kueue would stop later is skipped, where it was
          imported with a warning or with none. The new risks are ``resize`` (RayServices
          and elastic jobs), ``deadline`` and ``no_return``. ``preemption`` also covers
          borrowing where a sibling reclaims, and ``unready`` a pod group whose pods
          have a controller, or can finish beside Kueue before 0.20. To import such
          work as before, add the risk to ``accept_risks``.
        - kueue_import, kueue_survey_info - Kueue before 0.14 is refused, where they
          warned. Upgrade Kueue first. An undo still works.
        - kueue_queues - a field that is misspelt, misplaced, of the other API version
          or unknown to the cluster is refused. It used to be left out, which reset
          the live setting. Run with ``--check``, and correct the lines that it names.
        - kueue_queues - a folder with a kustomization or a Helm chart is refused,
          since its raw files are not what is applied. Give the output of ``kubectl
          kustomize`` or ``helm template`` instead.
        - kueue_queues - edits that used to pass with a warning or none are refused.
          These are an edit that leaves work waiting for ever, renaming a flavor or
          ClusterQueue in use, and a LocalQueue named ``default`` that would block
          edits. To make one anyway, add ``stranding``, ``overcommit`` or ``default_queue``
          to ``accept_risks``.
        - kueue_queues - values in files are read as kubectl reads them. Put quotes
          around text such as ``0819``, ``1e3``, ``y`` and ``true``, also in a proposal
          that an earlier survey wrote, and around quantities such as ``0.5``. To
          leave a field out, omit it; an empty string no longer does that.
        - 'kueue_survey - with ``batchops_fail_on_drift``, a check fails where work
          has leaked out of the queues. Before you upgrade a nightly check, give the
          work that is to stay outside a rule with ``skip: true``.'
        - rollout - ``kueue_survey_min_coverage`` only warns where work that is newer
          than ``created_before`` makes the difference. To have that fail, run with
          ``batchops_fail_on_drift``, as the example's nightly check does.
        - 'rollout - work that has no mapping is skipped with a warning, and no longer
          fails the plan of the whole fleet. To have it fail, set ``kueue_import_on_unmapped:
          fail``. The playbook ``import`` and the module are as before.'
      bugfixes:
        - A kubeconfig whose ``clusters``, ``users`` or ``contexts`` is not a list
          gets an error that says so.
        - Ansible's own warnings about a module's options were lost from ansible-core
          2.19 on.
        - examples - take ``display_ok_hosts = false`` out of your copy of ``ansible.cfg``,
          since it hides warnings.
        - kueue_import - Workloads have the ``topologyRequest`` that Kueue derives,
          on every flavor.
        - kueue_import - ``future_work`` fails if a Deployment lost pods or began
          a rollout while it was frozen. A pod that was made meanwhile is imported
          by the next run, and every run thaws a Deployment that a killed run has
          left paused.
        - kueue_import - ``null`` in a field of a mapping file's rule is empty. It
          was read as the name "null", so the rule matched nothing.
        - kueue_import - a Job that was undone after an eviction, and imported into
          another queue, starts again after the next one.
        - kueue_import - a gated pod that Kueue has made no Workload for yet counts
          as a rival that could preempt.
        - kueue_import - a suspended Ray worker group no longer fails the import,
          and a JobSet with a coordinator or long names can be moved.
        - kueue_import - an owner of another API group that is named CronJob, ReplicaSet,
          StatefulSet or Pod no longer passes for Kubernetes' own.
        - kueue_import - an undo also takes back the Job that a queued CronJob makes
          during the run, and the Workload that a lagging Kueue makes for waiting
          work.
        - kueue_import - an undo does not resume a CronJob's Job that someone has
          suspended by hand, and leaves one whose nodes or cluster an admission check
          has found.
        - kueue_import - the pods of a LeaderWorkerSet with ``groupIdentity`` Hash
          are imported, and so is a worker that was replaced alone. Every run says
          what leaks from such a set.
        - kueue_import - the undo finds a Deployment whose record a rollback or a
          replace has dropped, works in a stalled rollout, frees the pods and a CronJob's
          Jobs that wait, and leaves no marks for a rollback to restore.
        - kueue_import - the undo takes back a job that Kueue has given a Workload
          of its own, and skips one whose template has Kueue's topology gate, whose
          later pods would never have run.
        - kueue_import, kueue_queues - an evicted Workload that still holds quota
          counts both as work that can be preempted and as work that will want quota
          again, as it does for Kueue.
        - kueue_queues - a file that begins with ``{`` and goes on as YAML keeps its
          indentation, and so its nested fields.
        - kueue_queues - files whose aliases or keys unfold past the limits, and loops
          of symbolic links, are refused at once. They used to exhaust memory or hang.
        - kueue_queues - pruning keeps a LocalQueue or priority class that a CronJob,
          Deployment or other controller still names, and the only lender of an idle
          ClusterQueue.
        - kueue_survey_info - AMD and Gaudi models, partitioned or shared GPUs, and
          preemptible accelerators get flavors of their own.
        - kueue_survey_info - NVIDIA's network cards are no longer taken for accelerators,
          and master, infra, cordoned and unreachable nodes give no quota. The capacity
          table counts each node once.
        - kueue_survey_info - a proposal could leave work that had run before waiting,
          or on nodes that cannot run it. It is now checked against the nodes and
          mended. Accelerators get a resource group of their own, and services get
          a ClusterQueue and a LocalQueue ``services`` whose quota is not lent. Queues
          from an earlier proposal stay as they are.
        - kueue_survey_info - a proposal quotes names such as ``0819``, ``1e3`` and
          ``y``, so that kubectl takes it.
        - kueue_survey_info - an operator's own controller is no longer proposed for
          a queue.
        - pdb - a budget counts the job's pods where they are more than its spec says.
          An edit that touched no pod used to lower the budget and let an eviction
          through.
        - podgroup - ``minMember`` is never more than the pods that a job is sure
          to have, also under Kueue's partial admission and an elastic PyTorchJob's
          autoscaler. With scheduler-plugins it is 1 for a Job whose ``completions``
          is not a multiple of its ``parallelism``, since the last wave would wait.
          Set ``min_member`` for the former size.
        - kueue_queues - the removal of a Topology's level is also refused if work
          names that level only in ``podsetSliceRequiredTopologyConstraints``.
        - pod_labels - against a server that is down, a run stops after 16 failures
          in a row, and does not retry every pod.
        - podgroup - ``minResources`` counts a resource that has only a limit, as
          GPUs usually do, and also sidecars, init containers and pod-level resources.
          The next run updates existing groups, which a drift check shows once.
        - podgroup - a LeaderWorkerSet with ``groupIdentity`` Hash no longer gets
          PodGroups that none of its pods can join.
        - podgroup - a RayJob's submitter, an MPIJob's launcher and the Jobs of a
          JobSet that has a group get no group of their own. One that an earlier release
          made is pruned when its Job ends.
        - podgroup - pods that another scheduler placed are not linked if Volcano
          could then preempt some of them. Set ``relink`` to link them anyway. To
          unlink those that an earlier release linked, run the ``gang`` role once
          with ``gang_state=absent`` and ``gang_pdb=false``, and then as usual.
        - podgroup - the MPI Operator's own groups and pods are left alone, and in
          other groups that we did not make, only the fields that options name are
          set. To resize such a group, change the job's ``schedulingPolicy`` or set
          ``min_member`` and ``min_resources``.
        - podgroup, pdb - a suspended job keeps its group and its budget, so its pods
          no longer wait for the next run when it is resumed. To remove them, use
          ``state=absent`` with a ``label_selector``.
        - reports - a plan does not advise ``kueue_import_dry_run=false`` where that
          is set.
        - reports - borrowing within a queue's limits is not called an overrun, and
          skipped objects are not counted as at risk.
        - reports - on a narrow page, the figures of coverage have their own labels.
        - rollout - a failed drift check shows one error for a cluster, after the
          fleet's table.
        - volcano_job - a restart token whose record has a number or a time out of
          range counts as spent, and no longer fails the run.
      major_changes:
        - The playbook ``explain``, the role ``kueue_explain`` and the module ``kueue_explain_info``
          say why work waits, and whether a manifest would start.
        - The survey's ``proposal_dir`` is now ready to commit. It has an inventory,
          the rollout's settings and the RBAC that they need, so ``rollout.yml -i
          <folder>/inventory.yml --check`` takes no other setting.
        - kueue_routing - the new module, role and playbook ``routing`` give new work
          the queue that an import would have given it, or warn about or refuse work
          that names none. A rollout runs it where ``kueue_routing_mode`` is set.
      minor_changes:
        - A role that RBAC refuses lists all the rights that its host lacks, as rules
          to paste and in the report's ``missing_rights``.
        - Each object and error in a report has a ``code`` beside its words. Many
          messages are reworded, so match on the code.
        - The playbooks load their code once, and keep its bytecode beside it where
          they may write. A role that every host runs has no task ``Run <role>``.
        - Lists come compressed, and an import or a survey with nothing to do reads
          only the Workloads of its own namespaces.
        - Modules run in a fork of Ansible's worker only on ansible-core 2.18 to 2.22,
          and in Ansible's usual way on later ones.
        - The example workflows use version 7 of ``checkout``, ``setup-python`` and
          ``upload-artifact``.
        - The requirements name urllib3 2.0 or later, which the modules import. Upgrade
          an older one.
        - '``ansible-doc`` marks ``fleet_gate``, ``fleet_report``, ``plan_failure``,
          ``preflight`` and ``report`` as private.'
        - '``examples/rbac/apply.yml`` now allows creating and deleting Ray''s kinds,
          TrainJobs and AppWrappers, by which Kueue confirms their pod sets. If you
          import none of them, take that rule out before you apply the file again.'
        - '``make sandbox`` starts the tutorial''s cluster, which has no queues. ``make
          sandbox-with-queues`` starts the one that it had.'
        - docs - the manual is a third shorter, and has a glossary and one page for
          versions and for upgrading Kueue. The exact rules, limits and report fields
          of each module are in ``ansible-doc``.
        - kueue_backout - the new playbook ``backout.yml``, with its role and module,
          removes the routes of the import's namespaces and takes all their work out
          of Kueue. Nothing that runs is restarted, and what waited starts.
        - kueue_import - ``move`` with ``future_work`` moves queued Deployments and
          CronJobs too.
        - kueue_import - a rule can match ``ownerKinds``, the kinds of the controllers
          above the work's pods.
        - kueue_import - in a rollout without routing, a warning says how much of
          the imported work will leak out of the queues.
        - kueue_import - the plan names the steps at which Kueue stops the imported
          work by design, and the report has them in ``stopped_by``.
        - kueue_import - the rules follow Kueue up to 0.20. Beside a newer one, a
          run says so, and has it confirm the pod sets.
        - kueue_import, kueue_survey_info - a job whose pods ask for more than its
          spec is named with both figures, and coverage follows the pods.
        - 'kueue_queues - ``objects: []`` with ``prune`` deletes the last object.
          An empty file is still an error.'
        - kueue_queues - ``prune`` keeps a WorkloadPriorityClass that a route names.
        - kueue_queues - a Topology's ``levels`` and a topology-aware flavor's ``tolerations``
          can change where the cluster allows it, as Kueue 0.20 does. A warning names
          manifests in a version that the cluster does not serve.
        - kueue_queues - the option ``namespace`` (``kueue_queues_namespace``) gives
          a namespace to LocalQueues that name none.
        - kueue_survey - in a plan, ``min_coverage`` judges the coverage after the
          import.
        - kueue_survey - the remedies follow the host's own import settings. Work
          that a rule skips has the remedy ``rule``.
        - kueue_survey_info - ``not_routed`` in the report names the work that routing
          leaves alone, with the reason.
        - kueue_survey_info - in a rollout's plan, a warning names a quota that the
          nodes would not back. The option ``planned_queues`` gives it the queues.
        - kueue_survey_info - a team's ResourceQuota, or its Volcano Queue's ``capability``,
          is its share. Allow listing ``resourcequotas`` for that.
        - kueue_survey_info - devices that come through claims are counted, and the
          survey prints the ``deviceClassMappings`` that Kueue lacks. Allow listing
          ``resourceslices`` to count those of the nodes.
        - kueue_survey_info - on a cluster that has queues, the proposal is the least
          edit for a new or resized pool, a new team or a new resource. The report's
          ``quota_changes`` has the old and new quota.
        - pdb - the new option ``unhealthy_pod_eviction_policy``, and the role's ``gang_unhealthy_pod_eviction_policy``,
          let a drain evict a pod that keeps crashing.
        - reports - the summary and the page open with coverage now and after, what
          restarts, what stays outside and whether new work is routed. Then come quota
          from old to new and the lines for Git. There is a new metric, ``batchops_leaked_pods``.
      release_summary: One path from a survey to a merged pull request. New work is
        routed to its queue, waiting work is explained, and a back-out takes everything
        out of Kueue again. Read the breaking changes before you upgrade, and before
        you upgrade Kueue to 0.20.
      security_fixes:
        - On ansible-core 2.22, the credentials of an inline kubeconfig reached the
          system log, and ``api_key`` and ``password`` stayed in a registered result.
          On every version, the arguments and environment of an inline kubeconfig's
          exec plugin reached the system log. If you gave credentials in these ways,
          replace them.
    fragments:
      - 1.2.0.yml
      - backout.yml
      - evicted-workloads.yml
      - explain.yml
      - folder.yml
      - proposal.yml
      - queues.yml
      - reasons.yml
      - review.yml
      - routing.yml
      - secrets-and-gangs.yml
      - shorter-manual.yml
      - speed.yml
      - the-day-after.yml
    modules:
      - description: Take all the work of some namespaces out of Kueue without stopping
          it
        name: kueue_backout
        namespace: ''
      - description: Say why work waits in Kueue, and whether a manifest would start
        name: kueue_explain_info
        namespace: ''
      - description: Give new work the queue that an import would have given it
        name: kueue_routing
        namespace: ''
    release_date: '2026-12-31'
