"""Fleets to draw reports of."""

from datetime import UTC, datetime

from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Trouble
from ansible_collections.batchops.scheduling.plugins.module_utils.task.report import Report
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.overview import ClusterView, Overview
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.state import Status

NOW = datetime(2026, 3, 1, 12, 0, tzinfo=UTC)
MARKUP = (
    "</script><!--<img src=x onerror=\"document.title='ran'\"> `` [link](https://example.com) @team "
    "\\| *bold* $data {{ 7 * 7 }}\n# heading\n/close"
)


def report(objects, *, dry_run=False, quota=(), warnings=()):
    """A report as releases 1.0.0 and 1.1.0 wrote it: its objects and errors have no `code`."""
    built = Report(dry_run, (), warnings=list(warnings), sections={"quota": list(quota)})
    for kind, namespace, name, outcome, *words in objects:
        built.record(kind, namespace, name, outcome, *(Trouble.ERROR(message=each) for each in words))
        built.changes += outcome not in ("failed", "skipped", "unchanged")
    document = built.as_json()
    for entry in (*document["objects"], *document["errors"]):
        del entry["code"]
    return document


def quota(before, after, nominal, queue="research", resource="nvidia.com/gpu"):
    names = {"cluster_queue": queue, "flavor": "a100", "resource": resource}
    return {**names, "before": before, "after": after, "nominal": nominal}


def overview(*clusters):
    return Overview("Plan", False, NOW, list(clusters))


def large_fleet():
    """50 clusters of 400 pods. In each, 10 are skipped; in the last, 2 fail and the GPUs go over quota."""

    def cluster(number):
        last = number == 49
        pods = [("Pod", f"team-{n % 8}", f"trainer-{number}-{n}", "imported") for n in range(388 if last else 390)]
        pods += [("Job", "batch", f"nightly-{n}", "skipped", "It is suspended.") for n in range(10)]
        pods += [("Pod", "ml", f"lost-{n}", "failed", "LocalQueue ml/gpu does not exist.") for n in range(2 * last)]
        rows = [quota("2", "10" if last else "6", "8"), quota("256Gi", "512Gi", "1Ti", resource="memory")]
        reports = {"kueue_import": report(pods, dry_run=True, quota=rows, warnings=["Preemption is on."])}
        return ClusterView(f"gpu-{number:02}", Status.FAILED if last else Status.PLANNED, reports=reports)

    return overview(*map(cluster, range(50)))


def fleet_of_markup():
    objects = [("Pod", "ml", f"a{MARKUP}", "imported"), ("Pod", "ml", f"b{MARKUP}", "failed", MARKUP)]
    reports = {"kueue_import": report(objects, quota=[quota("0", "1", "1", MARKUP)], warnings=[MARKUP])}
    return overview(ClusterView(MARKUP, Status.FAILED, MARKUP, MARKUP, error=f"! {MARKUP}", reports=reports))


def adoption(text="ranker"):
    """The plan of a pull request with queues, an import, routes and a survey."""
    gpu = "nvidia.com/gpu"
    edit = {"kind": "ClusterQueue", "name": text, "flavor": "a100", "resource": gpu, "field": "nominalQuota"}
    queues = report([("ClusterQueue", "", text, "updated")], dry_run=True)
    queues["quota_edits"] = [edit | {"before": "8", "after": "12"}]
    work = [("Deployment", "ml", text, "imported"), ("Pod", "ml", "done", "skipped", "It has finished.")]
    imports = report(work, dry_run=True, quota=[quota("0", "14", "12") | {"borrows": True}]) | {"state": "present"}
    [deployment] = (entry for entry in imports["objects"] if entry["kind"] == "Deployment")
    deployment["git"] = {"metadata.labels": {"kueue.x-k8s.io/queue-name": "main"}}
    routing = report([], dry_run=True) | {"mode": "route", "routes": [{"namespace": "ml"}]}
    survey = report([("Deployment", "ml", text, "outside", "Not yet."), ("Pod", "ml", "zed", "outside", "A rule.")])
    for entry in survey["objects"]:
        entry["after"] = "outside" if entry["name"] == "zed" else "queued"
    survey |= {
        "changes": 0,
        "coverage": [{"resource": gpu, "allocatable": "28", "queued": "0", "outside": "16"}],
        "forecast": [{"resource": gpu, "queued": "14", "outside": "2"}],
        "outside": [{"reason": "A rule.", "resources": {gpu: "2", "cpu": "8"}}],
        "not_routed": [{"kind": "Deployment", "namespace": "ml", "name": text, "reason": "It sets nodeName."}],
        "leaks": [],
    }
    reports = {"kueue_queues": queues, "kueue_import": imports, "kueue_routing": routing, "kueue_survey": survey}
    return ClusterView("eu", Status.PLANNED, reports=reports)
