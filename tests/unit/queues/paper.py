"""A cluster on paper, for plans of kueue_queues. It has the flavors f and g, the LocalQueues a and b, and a check."""

from ansible_collections.batchops.scheduling.plugins.module_utils.kube.resources import Resource
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.input.files import load_documents
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.input.manifests import declare
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.kinds import KINDS, Key
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.plan.plan import plan
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.plan.snapshot import Snapshot, Work

from tests.support.queue_manifests import admission_check, flavor, local_queue

NAMESPACES = {"ns": {"team": "a"}, "other": {"team": "b"}}


def active(check):
    return check | {"status": {"conditions": [{"type": "Active", "status": "True"}]}}


BASE = [flavor(), flavor("g"), local_queue("a"), local_queue("b"), active(admission_check("check"))]


def key_of(obj):
    return Key(obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace", ""))


def planned(live, declared, work=(), version="v1beta2", schemas=None, known=None, **options):
    """`declared` is a list of objects, or the path of a file. `known` has further fields of the snapshot."""
    resources = {kind: Resource("kueue.x-k8s.io", version, kind.lower(), kind) for kind in KINDS}
    objects = {key_of(obj): obj for obj in (*BASE, *live)}
    schemas = {kind: {} for kind in KINDS} | (schemas or {})
    snapshot = Snapshot(resources, schemas, objects, work=work, **{"namespaces": NAMESPACES} | (known or {}))
    documents = load_documents([], declared) if isinstance(declared, list) else load_documents([declared], [])
    return plan(declare(documents), snapshot, **options)


def running(name, queue="a", cpus=4, **fields):
    fields = {"usage": (("f", "cpu", str(cpus)),), "requests": frozenset(["cpu"])} | fields
    return Work(f"Job ns/{name}", Key("LocalQueue", queue, "ns"), queue, running=True, **fields)


def waiting(queue="a", priority=9, **fields):
    return Work("Job ns/rival", Key("LocalQueue", queue, "ns"), waiting=True, priority=priority, **fields)


def marked(obj, **metadata):
    return obj | {"metadata": obj["metadata"] | metadata}


def ours(obj):
    return marked(obj, labels={"scheduling.batchops.io/created-by": "kueue_queues"})


def refusals(result):
    """The reason for each object that the plan refuses."""
    return {str(key): str(step.reason) for key, step in result.steps.items() if step.outcome == "failed"}
