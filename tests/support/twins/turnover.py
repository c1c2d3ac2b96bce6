"""From no queues through full turnovers of the work, which its users submit as they always have."""

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support.playbooks import run_playbook
from tests.support.safety import QUEUE, is_admitted, labels
from tests.support.scene import GPU
from tests.support.twins import steps
from tests.support.twins.journal import uid
from tests.support.twins.owners import CronJob, Deployment, Job, PlainPods, StatefulSet
from tests.support.twins.pair import PATIENCE_SECONDS, Pair
from tests.support.twins.twin import OWNER

LEAST_COVERAGE = 99


def gpu_pair(site):
    """Every kind of owner that Kubernetes itself has, with one GPU for each pod."""
    owners = [Deployment("web"), StatefulSet("db"), CronJob("nightly"), Job("train"), PlainPods("solo")]
    for owner in owners:
        owner.requests = {"cpu": "1", GPU: "1"}
    return Pair(site, owners)


def roll_out(pair, folder):
    """Survey a namespace with no queues, and roll its proposal out. Returns the arguments that the rollout had."""
    api, ns = pair.api, pair.migrated.ns
    for obj in (pair.scene.queue, pair.scene.cluster_queue, make.flavor(ns)):
        api.delete(obj)
    wait_for(lambda: not (api.get("ClusterQueue", None, ns) or api.get("ResourceFlavor", None, ns)), "no queues")
    variables = "-e", f"@{folder}/localhost/vars.yml", "-e", "kueue_import_webhook_exemption=true"
    rollout = "playbooks/rollout.yml", *variables, "-e", "kueue_import_dry_run=false", "-e", "kueue_routing_mode=route"
    with pair.step("a rollout"):
        play(pair, "playbooks/survey.yml", kueue_survey_namespaces=[ns], kueue_survey_proposal_dir=folder)
        play(pair, *rollout)
    return rollout[1:]


def play(pair, *arguments, **variables):
    played = run_playbook(*arguments, kubeconfig=pair.site.cluster.kubeconfig, variables=variables)
    assert played.code == 0, played.output
    return played


def turn_over(pair):
    """Every pod ends. Controllers replace theirs, and people submit the same manifests again."""
    before = {uid(pod) for pod in pair.api.items("Pod", pair.migrated.ns)}
    steps.restart(pair, pair.of(Deployment, StatefulSet))
    with pair.step("the same work again"):
        submitted = pair.of(CronJob, Job, PlainPods)
        ending = [pod for twin in pair.twins for owner in submitted for pod in twin.pods(owner)]
        pair.ask_for(ending)
        for twin in pair.twins:
            for owner in submitted:
                for obj in pair.api.items("Pod" if owner.kind == "Pod" else "Job", twin.ns, f"{OWNER}={owner.name}"):
                    pair.api.delete(obj, grace_seconds=30)
        wait_for(
            lambda: not any(twin.pods(owner) for twin in pair.twins for owner in submitted),
            "the end of the work",
            PATIENCE_SECONDS,
        )
        for cron_job in pair.of(CronJob):
            cron_job.runs, cron_job.ended_runs = cron_job.runs + 1, cron_job.runs
        for twin in pair.twins:
            for owner in submitted:
                (owner.fire if isinstance(owner, CronJob) else owner.create)(twin)
    assert before.isdisjoint(map(uid, pair.api.items("Pod", pair.migrated.ns)))
    assert not any(QUEUE in labels(pair.migrated.get(owner)) for owner in pair.of(Deployment, StatefulSet, CronJob))


def coverage(pair):
    """The percentage of the pods, and so of the GPUs in use, that run on an admitted Workload."""
    covered = (each for owner in pair.owners for each in pair.migrated.covered(owner))
    queued = {uid(pod) for workload, pods in covered if is_admitted(workload) for pod in pods}
    return 100 * len(queued) / sum(owner.wanted() for owner in pair.owners)
