"""What people and clusters do to running work. Each step is taken in both twins, for the owners that it is given."""

from functools import reduce
from itertools import count

from sandbox.api import RefusedError
from sandbox.processes import wait_for
from tests.support.safety import conditions
from tests.support.scene import ROOMY
from tests.support.twins import migration
from tests.support.twins.owners import CronJob, Job

_tags = count(2)


def _step(pair, name, owners):
    return pair.step(f"{name} ({', '.join(owner.name for owner in owners)})")


def _each(pair, owners):
    return [(twin, owner) for owner in owners for twin in pair.twins]


def commit_new_image(owner):
    owner.image = f"example.com/app:{next(_tags)}"


def start(pair):
    with _step(pair, "the start", pair.owners):
        for twin, owner in _each(pair, pair.owners):
            owner.create(twin)


def scale(pair, owners, by):
    """Through the subresource, as kubectl and autoscalers do it. No webhook of Kueue's sees that."""
    with _step(pair, f"scaling by {by:+}", owners):
        for owner in owners:
            owner.size += by
        for twin, owner in _each(pair, owners):
            twin.api.patch(twin.get(owner), {"spec": {"replicas": owner.size}}, "scale")


def new_image(pair, owners):
    with _step(pair, "a new image", owners):
        _set_new_image(pair, owners)


def _set_new_image(pair, owners):
    for owner in owners:
        commit_new_image(owner)
    for twin, owner in _each(pair, owners):
        job = "/spec/jobTemplate" * isinstance(owner, CronJob)
        path = f"{job}/spec/template/spec/containers/0/image"
        twin.api.patch(twin.get(owner), [{"op": "replace", "path": path, "value": owner.image}])


def restart(pair, owners):
    with _step(pair, "a restart", owners):
        stamp = {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": str(next(_tags))}}}
        for twin, owner in _each(pair, owners):
            twin.api.patch(twin.get(owner), {"spec": {"template": stamp}})


def roll_back(pair, owners, revision=0):
    """To the revision before, unless one is named."""
    with _step(pair, f"a rollback to revision {revision}" if revision else "a rollback", owners):
        for twin in pair.twins:
            twin.kubectl("rollout", "undo", f"--to-revision={revision}", *(f"{o.kind}/{o.name}" for o in owners))


def apply_from_git(pair, owners):
    """Git does not yet have the lines that the import asked for."""
    with _step(pair, "an apply from Git", owners):
        for twin, owner in _each(pair, owners):
            twin.api.apply(owner.manifest(twin), "git")


def replace_from_git(pair, owners):
    """Git has the lines that the import asked for, without which Kueue refuses a Deployment."""
    with _step(pair, "a replace from Git", owners):
        for twin, owner in _each(pair, owners):
            manifest = owner.manifest(twin)
            for path, lines in twin.lines_for_git.get(owner.name, {}).items():
                reduce(dict.get, path.split("."), manifest).update(lines)
            twin.api.request("PUT", twin.api.path(owner.kind, twin.ns, owner.name), manifest)


def lose_a_pod(pair, owners):
    with _step(pair, "a lost pod", owners):
        _lose(pair, [(twin, owner, twin.pods(owner)[-1]) for twin, owner in _each(pair, owners)])


def replace_a_worker(pair, owner):
    """The last worker of a LeaderWorkerSet vanishes. The operator seldom notices, and then recreates its group."""
    with _step(pair, "a replaced worker", [owner]):
        for twin in pair.twins:
            worker = twin.pods(owner)[-1]
            pair.ask_for(owner.lost_with(twin, [worker]))
            twin.api.delete(worker)


def drain(pair, node):
    """The node comes back once it is empty."""
    with pair.step(f"a drain of {node}"):
        cordoned = pair.api.patch(pair.api.get("Node", None, node), {"spec": {"unschedulable": True}})
        try:
            running = ((twin, owner, pod) for twin, owner in _each(pair, pair.owners) for pod in twin.pods(owner))
            _lose(pair, [each for each in running if each[2]["spec"]["nodeName"] == node])
        finally:
            pair.api.patch(cordoned, {"spec": {"unschedulable": False}})


def _lose(pair, losses):
    """Each loss is a twin, an owner and a pod."""
    pods = [pod for _, _, pod in losses]
    pair.ask_for(pods)
    for twin, owner, pod in losses:
        owner.lose(twin, pod)
    pair.await_end_of(pods)
    _resubmit(pair)


def _resubmit(pair):
    for twin, owner in _each(pair, pair.owners):
        owner.resubmit(twin)


def evict_and_return(pair, owners):
    """Kueue evicts one Workload of each owner that has one. The control has none, and runs on."""
    with _step(pair, "an eviction and return", owners):
        workloads, victims = [], []
        for owner in owners:
            for workload, pods in pair.migrated.covered(owner)[:1]:
                if pair.has_unqueued_replacement(workload):
                    continue
                pair.ask_for(owner.lost_with(pair.migrated, pods))
                workloads.append(pair.api.patch(workload, {"spec": {"active": False}}))
                victims += pods
        pair.await_end_of(victims)
        for workload in workloads:
            wait_for(lambda workload=workload: _reactivate(pair, workload), "Kueue to take the quota back")
        _resubmit(pair)


def _reactivate(pair, workload):
    """True once it is active again, or has gone with its pods."""
    try:
        if conditions(pair.api.fresh(workload)) & {"QuotaReserved", "Finished"} == {"QuotaReserved"}:
            return False
        return pair.api.patch(workload, {"spec": {"active": True}})
    except RefusedError as error:
        if error.status != 404:
            raise
        return True


def new_jobs(pair):
    """Each CronJob fires, and someone submits a Job as they always have, with no queue label."""
    with pair.step("new Jobs"):
        job = Job(f"job{len(pair.owners)}", size=1)
        pair.owners.append(job)
        for cron_job in pair.of(CronJob):
            cron_job.runs += 1
        for twin in pair.twins:
            job.create(twin)
            for cron_job in pair.of(CronJob):
                cron_job.fire(twin)


def edit_pod_sets(pair, owners, by=+1):
    """Jobs change their number of pods. Kueue stops them for that, and must then start them again."""
    with _step(pair, "an edit of pod sets", owners):
        for owner in owners:
            owner.size += by
            pair.excuse("pod_set_edit", owner)
        for twin, owner in _each(pair, owners):
            twin.api.apply(owner.manifest(twin), "git")


def undo_in_a_stalled_rollout(pair, deployments):
    """The queue is full, so the first pod of a new image waits. It stays full until the rollout is over."""
    with _step(pair, "an undo in a stalled rollout", deployments):
        pair.set_quota(ROOMY | {"cpu": "0"})
        _set_new_image(pair, deployments)
        wait_for(lambda: any(not conditions(w) and w.get("status") for w in pair.migrated.workloads()), "a pod to wait")
        migration.take_back(pair)
    pair.set_quota(ROOMY)
    migration.assert_unmarked(pair)
