"""The steps in which the product runs, on the migrated twin alone."""

from sandbox import objects as make
from tests.support.safety import IMPORTED, is_admitted, labels
from tests.support.scene import GROUP_NAME, GROUP_TOTAL, reasons, warnings
from tests.support.twins.journal import uid
from tests.support.twins.twin import owner_uids

_KUEUE = "kueue.x-k8s.io/"
_ADDED = "scheduling.batchops.io/added"
_CONTROLLERS = ("Deployment", "ReplicaSet", "StatefulSet", "CronJob")


def run_import(pair, name="an import", **args):
    """It must take every pod, or the day would prove nothing. A second run must write nothing."""
    twin, args = pair.migrated, args | pair.options | {"rules": [{"toLocalQueue": pair.queue}]}
    with pair.step(name):
        result = pair.scene.succeed(**args)
        twin.lines_for_git |= {each["name"]: each["git"] for each in result["report"]["objects"] if each.get("git")}
        for owner in pair.owners:
            queued = {uid(pod) for workload, pods in twin.covered(owner) if is_admitted(workload) for pod in pods}
            expected = owner.wanted() * owner.is_imported
            assert len(queued) >= expected, f"{len(queued)} pods of {owner.name} are queued: {reasons(result)}"
        pair.scene.assert_settled(**args)


def import_elsewhere(pair):
    """What the undo had to leave in the first queue is moved."""
    pair.queue = "other"
    pair.scene.await_active(pair.api.create(make.local_queue(pair.scene.ns, pair.queue, pair.scene.ns)))
    # For some kinds, a run deletes the Workloads of an undo only once they are a minute old.
    no_wait = {"kueue.apply.protocol.retirement.LONGEST_LAG_SECONDS": 0}
    run_import(pair, "an import into another queue", move=True, constants=no_wait)


def undo(pair):
    with pair.step("an undo"):
        take_back(pair)
    assert_unmarked(pair)


def take_back(pair):
    """A job that Kueue has started on a topology-aware flavor needs Kueue for each new pod. The undo must say so."""
    result = pair.scene.succeed(state="absent")
    pair.migrated.lines_for_git.clear()
    for job in filter(_is_ours, _gated_jobs(pair)):
        assert f"{pair.scene.ns}/{job['metadata']['name']}" in warnings(result)


def assert_unmarked(pair, *, new_pods_of=()):
    """Only a pod or Job that was created with Kueue's marks may keep them, since no import put them there."""
    api, twin, journal = pair.api, pair.migrated, pair.site.journal
    with pair.step("a look for Kueue's marks"):
        marked = [obj for kind in _CONTROLLERS for obj in api.items(kind, twin.ns) if _marks(obj)]
        marked += [pod for owner in new_pods_of for pod in twin.pods(owner) if _marks(pod)]
        marked += [
            obj
            for obj in _work(pair)
            if _marks(obj["metadata"])
            if not (obj["kind"] in ("Pod", "Job") and _marks(journal.as_created(obj)["metadata"]))
        ]
        marked += [workload for workload in twin.workloads() if IMPORTED in labels(workload)]
        staying = set(map(uid, _gated_jobs(pair)))
        left = {
            f"{obj['kind']} {obj['metadata']['name']}": sorted(_marks(obj))
            for obj in marked
            if staying.isdisjoint({uid(obj), *owner_uids(obj)})
        }
        assert not left, f"these are left: {left}"


def _work(pair):
    kinds = {"Pod", "Job", *(owner.kind for owner in pair.owners)} - {*_CONTROLLERS}
    return [obj for kind in kinds for obj in pair.api.items(kind, pair.migrated.ns)]


def _gated_jobs(pair):
    return [obj for obj in _work(pair) if obj["kind"] != "Pod" and f"{_KUEUE}topology" in _marks(obj["spec"])]


def _is_ours(obj):
    return _ADDED in obj["metadata"].get("annotations", {})


def _marks(value):
    """Kueue's labels, annotations, finalizers and gates at any depth, but for those that make a group."""
    if isinstance(value, dict):
        return _marks([each for item in value.items() if item[0] not in ("managedFields", "status") for each in item])
    if isinstance(value, list):
        return set().union(*map(_marks, value))
    return {value} - {GROUP_NAME, GROUP_TOTAL} if isinstance(value, str) and value.startswith(_KUEUE) else set()
