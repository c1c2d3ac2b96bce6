"""Other people's mutating webhooks."""

from contextlib import contextmanager

from sandbox.processes import wait_for
from tests.support.admission import AdmissionServer
from tests.support.kueue_stand_in import hook
from tests.support.safety import MANAGED, QUEUE, labels

NAME = "policy.example.com"
_GROUPS = {
    "Deployment": "apps",
    "Pod": "",
    "Job": "batch",
    "Workload": "kueue.x-k8s.io",
    "LocalQueue": "kueue.x-k8s.io",
}


@contextmanager
def mutating_webhook(scene, kind, mutate, only=None, *, on_dry_runs=True, on_creation=False):
    """`mutate(new, old)` changes each update of this kind in the scene's namespace, or of the objects in `only`.

    For Workloads, and with `on_creation`, it changes each creation instead, and `old` is None.
    """
    api, cluster, pings = scene.api, scene.cluster, []

    def review(_, request):
        if request["kind"]["kind"] == "ConfigMap":
            pings.append(request)
        elif (on_dry_runs or not request["dryRun"]) and (only is None or request["name"] in only):
            mutate(request["object"], request.get("oldObject"))

    def is_called():
        api.request("POST", api.path("ConfigMap", scene.ns) + "?dryRun=All", {"metadata": {"name": "ping"}})
        return pings

    with AdmissionServer(review, cluster.ca_file, cluster.key_file) as server:
        here = {"matchLabels": {"kubernetes.io/metadata.name": scene.ns}}
        operations = ["CREATE" if on_creation or kind == "Workload" else "UPDATE"]
        rule = (_GROUPS[kind], f"{kind.lower()}s", operations)
        theirs = hook(NAME, server.url, cluster.ca_file, *rule, namespaceSelector=here, failurePolicy="Ignore")
        theirs["rules"] += hook(NAME, server.url, cluster.ca_file, "", "configmaps", ["CREATE"])["rules"]
        metadata = {"name": f"{scene.ns}.{NAME}"}
        configuration = api.create({"kind": "MutatingWebhookConfiguration", "metadata": metadata, "webhooks": [theirs]})
        try:
            wait_for(is_called, "the webhook to apply")
            yield
        finally:
            api.delete(configuration)


def mirror_images(pod, _):
    for container in pod["spec"]["containers"]:
        container["image"] = "mirror.example.com/" + container["image"].removeprefix("mirror.example.com/")


def limit_time(job, _):
    if QUEUE in labels(job):
        job["metadata"]["labels"]["kueue.x-k8s.io/max-exec-time-seconds"] = "86400"


def suspend(job, _):
    """As Kueue does to every new Job under manageJobsWithoutQueueName."""
    job["spec"]["suspend"] = True


def remove_marks(prefix):
    def mutate(obj, _):
        for field in obj["metadata"].keys() & {"labels", "annotations"}:
            obj["metadata"][field] = {k: v for k, v in obj["metadata"][field].items() if not k.startswith(prefix)}

    return mutate


def put_labels_back(new, old):
    new["metadata"]["labels"] = labels(new) | {key: labels(old)[key] for key in labels(old).keys() & {QUEUE, MANAGED}}


def note_the_team(obj, _):
    """Harmless, as most are."""
    obj["metadata"].setdefault("annotations", {})["example.com/team"] = "research"
