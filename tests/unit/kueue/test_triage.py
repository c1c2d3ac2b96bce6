"""Which work is imported, and why the rest is not."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.reasons.selection import ImportSkip

from sandbox import objects as make
from tests.support.paper import NOW, NS, Paper, set_condition, verdicts, warned
from tests.support.safety import MANAGED, QUEUE
from tests.support.scene import GPU, GROUP_NAME, GROUP_TOTAL


def foreign(paper, kind="Workflow", api_version="argoproj.io/v1alpha1"):
    return paper.controller(kind, "stranger", apiVersion=api_version)


def below(paper, *kinds, top=None, labels=None):
    """A chain of controllers from the top down, of which the first has the labels. Returns the lowest."""
    for kind in kinds:
        top, labels = paper.controller(kind, kind.lower(), labels, top), None
    return top


GATED = {"node": None, "status": None, "schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}
SKIPS = {
    "It has finished": lambda p: p.pod("a", status={"phase": "Failed"}),
    "It is terminating": lambda p: p.pod("a")["metadata"].update(deletionTimestamp=NOW),
    "It belongs to a DaemonSet": lambda p: p.pod("a", owner=below(p, "DaemonSet")),
    "It is a static pod": lambda p: p.pod("a", annotations={"kubernetes.io/config.mirror": "x"}),
    "It is suspended": lambda p: p.job("a", suspend=True),
    "Kueue already queues it.": lambda p: p.workload("theirs", p.pod("a")),
    "Kueue already queues it": lambda p: p.pod("a", {QUEUE: "main", MANAGED: "true"}, **GATED),
    "Kueue already queues its Deployment": lambda p: p.pod(
        "a", owner=below(p, "Deployment", "ReplicaSet", labels={QUEUE: "main"})
    ),
}


@pytest.mark.parametrize("reason", SKIPS)
def test_work_that_no_risk_lets_in(paper, reason):
    SKIPS[reason](paper)
    assert verdicts(paper.plan(accept_risks=["unready", "foreign_owner"]))["a"].startswith(f"skipped: {reason}")


@pytest.mark.parametrize(
    ("risk", "words", "make_work"),
    [
        ("unready", "pending", lambda p: p.pod("a", status=None, node=None)),
        ("unready", "not ready", lambda p: p.pod("a", status={"phase": "Running"})),
        ("unready", "not ready", lambda p: p.job("a", pods=3)["status"].update(ready=1, succeeded=1)),
        ("foreign_owner", "a Workflow", lambda p: p.pod("a", owner=foreign(p))),
        ("foreign_owner", "a Workflow", lambda p: p.job("a", owner=foreign(p))),
        ("foreign_owner", "a Job", lambda p: p.pod("a", owner=foreign(p, "Job", "batch.volcano.sh/v1alpha1"))),
        # As the ranks of a LeaderWorkerSet are.
        ("foreign_owner", "a Workflow", lambda p: p.pod("a", owner=below(p, "StatefulSet", top=foreign(p)))),
    ],
)
def test_work_that_needs_a_risk_accepted(paper, risk, words, make_work):
    make_work(paper)
    verdict = verdicts(paper.plan())["a"]
    assert verdict.startswith("skipped")
    assert words in verdict
    assert f"(risk {risk})" in verdict
    assert verdicts(paper.plan(accept_risks=[risk]))["a"] == "imported"


def test_a_queue_label_on_a_cron_job_queues_nothing(paper):
    paper.job("a", owner=below(paper, "CronJob", labels={QUEUE: "main"}))
    assert verdicts(paper.plan()) == {"a": "imported"}


@pytest.mark.parametrize(
    ("options", "imported"),
    [
        ({"label_selector": "pick=1"}, {"yes", "by-template"}),
        ({"label_selector": "own=1", "kinds": ["Job"]}, {"by-template"}),
        ({"label_selector": "own=0"}, set()),
        ({"created_before": "2020-01-01"}, set()),
        ({"created_before": "2999-01-01T00:00:00+02:00"}, {"yes", "no", "by-template"}),
        ({"rules": [{"match": {"labels": {"pick": "1"}}, "skip": True}, {"toLocalQueue": "main"}]}, {"no"}),
    ],
)
def test_selection(paper, options, imported):
    paper.pod("yes", {"pick": "1"})
    paper.pod("no")
    paper.job("by-template", {"own": "1"})["spec"]["template"]["metadata"] = {"labels": {"pick": "1", "own": "0"}}
    assert {step.work.lead.name for step in paper.plan(**options).steps} == imported


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"add_labels": {QUEUE: "x"}}, "add_labels may not set"),
        ({"add_labels": {"a": "no spaces"}}, "not a valid label value"),
        ({"kinds": ["Deployment"]}, "cannot be imported"),
        ({"kinds": []}, "kinds is empty"),
        ({"created_before": "yesterday"}, "is no time"),
        ({"kueue_version": "latest"}, "is no version"),
        ({"mapping_file": "/no/such/file"}, "Could not read the mapping file"),
    ],
)
def test_options_that_are_refused(paper, options, message):
    with pytest.raises(Failure, match=message):
        paper.options(**options)


def port_twice():
    return [make.pod_spec()["containers"][0] | {"ports": [{"containerPort": 80}, {"containerPort": 80}]}]


@pytest.mark.parametrize(
    ("pod", "options", "message"),
    [
        ({}, {"rules": []}, "No mapping"),
        ({"labels": {"t": "x"}}, {"rules": [], "queue_label": "t", "queue_mapping": {"y": "q"}}, "No mapping for t=x"),
        ({}, {"rules": [{"toLocalQueue": "gone"}]}, "ns/gone does not exist"),
        ({"labels": {QUEUE: "other"}}, {}, "already set to the queue other"),
        ({"labels": {"kueue.x-k8s.io/priority-class": "gone"}}, {}, "WorkloadPriorityClass gone does not exist"),
        ({"priorityClassName": "gone"}, {}, "PriorityClass gone does not exist"),
        ({"requests": {"example.com/fpga": "1"}}, {}, "does not cover example.com/fpga"),
        ({"resourceClaims": [{"name": "gpu", "resourceClaimName": "c"}]}, {}, "would never admit it again"),
        ({"annotations": {"kueue.x-k8s.io/admission-gated-by": "a.io/b"}}, {}, "take its admission away"),
        ({"labels": {"app": "a"}}, {"add_labels": {"app": "b"}}, "Its label app is 'a'"),
        ({"requests": {GPU: "101"}}, {"over_quota": "fail"}, "101 of 100"),
        ({"containers": port_twice()}, {}, "lists the containerPort 80/TCP twice"),
        ({"annotations": {"a": "x" * (256 * 1024 - 10)}}, {}, "256 KiB"),
        ({"annotations": {GROUP_NAME: "a", GROUP_TOTAL: "1"}}, {}, "only in the annotation"),
        ({"labels": {GROUP_NAME: "a"}, "annotations": {GROUP_TOTAL: "3"}}, {}, "has 1 of 3 pods"),
    ],
)
def test_errors(paper, pod, options, message):
    paper.pod("a", **pod)
    verdict = verdicts(paper.plan(**options))["a"]
    assert verdict.startswith("failed")
    assert message in verdict


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p.queue["spec"].update(stopPolicy="HoldAndDrain"), "LocalQueue ns/main is on HoldAndDrain"),
        (lambda p: p.cluster_queue["spec"].update(stopPolicy="HoldAndDrain"), "ClusterQueue cq is on HoldAndDrain"),
        (lambda p: p.objects.remove(p.all("ResourceFlavor")[0]), "ResourceFlavor any of"),
        (lambda p: p.objects.remove(p.cluster_queue), "ClusterQueue cq does not exist"),
    ],
)
def test_queues_that_are_missing_or_draining(paper, change, message):
    paper.pod("a")
    change(paper)
    assert message in verdicts(paper.plan())["a"]


@pytest.mark.parametrize(
    ("count", "terminating", "message"),
    [(2, 0, "has 2 of 3 pods, 0 of them terminating"), (3, 1, "has 3 of 3 pods, 1 of them terminating")],
)
def test_a_group_that_is_not_whole_is_an_error(paper, count, terminating, message):
    pods = [paper.pod(f"ring-{n}", {GROUP_NAME: "ring"}, annotations={GROUP_TOTAL: "3"}) for n in range(count)]
    for pod in pods[:terminating]:
        paper.delete(pod)
    plan = paper.plan()
    assert (plan.failed, plan.steps) == (True, ())
    assert message in verdicts(plan)["ring"]


def test_a_pod_that_kueues_importer_labelled_gets_a_workload_or_a_warning(paper):
    marks = {QUEUE: "main", MANAGED: "true"}
    paper.pod("unready", marks, status={"phase": "Running"})
    paper.pod("left", marks | {"skip": "me"})
    plan = paper.plan(rules=[{"match": {"labels": {"skip": "me"}}, "skip": True}], created_before="2020-01-01")
    outcomes = {name: verdict.partition(":")[0] for name, verdict in verdicts(plan).items()}
    assert (outcomes, plan.failed) == ({"unready": "imported", "left": "skipped"}, False)
    assert "ns/left: skipped, but it has Kueue's labels and no admitted Workload" in warned(plan)


def test_a_job_is_never_charged_twice(paper):
    paper.pod("first-0", owner=paper.job("first"))
    paper.import_all(kinds=["Pod"])
    assert "one by one" in verdicts(paper.plan())["first"]
    paper.pod("second-0", owner=paper.job("second"))
    paper.import_all(kinds=["Job"])
    assert "already queues its Job" in verdicts(paper.plan(kinds=["Pod"]))["second-0"]


def resize(pod, _):
    pod["spec"]["containers"][0]["resources"]["requests"] = {"cpu": "2"}


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda *_: None, "unchanged"),
        (resize, "unchanged: Drift: its Workload no longer matches it (cpu for each pod: 1 in the Workload, 2 now)."),
        (lambda _, workload: set_condition(workload, "Evicted"), "unchanged: Drift: its Workload is evicted."),
    ],
)
def test_imported_work(paper, change, verdict):
    pod = paper.pod("a")
    change(pod, *paper.import_all())
    assert verdicts(paper.plan()) == {"a": verdict}


@pytest.mark.parametrize(
    ("field", "version", "imported"),
    [
        *(("containers", version, False) for version in ("v0.14.2", None)),
        *(("containers", version, True) for version in ("v0.14.3", "v0.15.0")),
        *(("initContainers", version, False) for version in ("v0.14.8", "v0.15.4", "v0.16.1", None)),
        *(("initContainers", version, True) for version in ("v0.15.5", "v0.16.2", "v0.17.0")),
    ],
)
def test_a_repeated_env_name_needs_a_kueue_that_drops_it(paper, field, version, imported):
    paper.pod("a", **{field: [{"name": "c", "image": "i", "env": [{"name": "A"}, {"name": "A"}]}]})
    verdict = verdicts(paper.plan(kueue_version=version))["a"]
    assert verdict.startswith("imported" if imported else f"skipped: One of its {field} repeats")


def test_kueue_before_0_14_is_refused(paper):
    paper.job("a")
    with pytest.raises(Failure, match=r"Kueue 0\.13\.9 is older than 0\.14, .* set kueue_version"):
        paper.plan(kueue_version="v0.13.9")
    assert verdicts(paper.plan(kueue_version="v0.14.0-rc.0"))["a"].startswith("imported")


def test_a_name_cut_at_a_dot_is_still_a_name(paper):
    paper.pod("z" * 242 + "." + "z" * 10)
    assert paper.plan().steps[0].workload_key[1].startswith("pod-" + "z" * 242 + "-")


def test_warnings(paper):
    paper.pod("web", owner=below(paper, "Deployment", "ReplicaSet"), requests={GPU: "101", "cpu": "1"})
    paper.job("nightly", owner=below(paper, "CronJob"))
    paper.add(make.local_queue(NS, "default", "cq"))
    paper.configuration = {"managedJobsNamespaceSelector": {"matchLabels": {"a": "b"}}}
    paper.cluster_queue["spec"]["namespaceSelector"] = {"matchLabels": {"a": "b"}}
    said = warned(paper.plan(accept_risks=["no_return"]))
    expected = (
        "101 of 100",
        "2 cpu, 101 nvidia.com/gpu will leak",
        "CronJob",
        "the kind Pod",
        "does not match",
        "default",
    )
    assert [words for words in expected if words not in said] == []
    assert "the kind Job" not in said
    assert "not watching the namespace" in said
    # It manages labelled work in any namespace.
    assert "not watching the namespace" not in warned(paper.plan(kueue_version="v0.14.8"))


@pytest.mark.parametrize(
    ("api_version", "kind", "is_queued"),
    [("batch/v1", "CronJob", False), ("apps/v1", "ReplicaSet", False), ("example.com/v1", "CronJob", True)],
)
def test_a_queue_label_is_idle_only_on_kubernetes_own_cron_jobs_and_replica_sets(api_version, kind, is_queued):
    paper = Paper()
    paper.job("run", owner=paper.controller(kind, "top", {"kueue.x-k8s.io/queue-name": "main"}, apiVersion=api_version))
    reasons = [verdict.reason for _work, verdict in paper.plan(accept_risks=["foreign_owner"]).verdicts]
    assert reasons == [ImportSkip.CONTROLLER_QUEUED(kind=kind)] * is_queued


def test_only_unmapped_work_is_spared_by_on_unmapped(paper):
    paper.pod("mapped", {"t": "good"})
    paper.pod("unmapped", {"t": "new"})
    mapping = {"rules": [], "queue_label": "t", "queue_mapping": {"good": "main", "bad": "missing"}}
    assert paper.plan(**mapping).failed
    plan = paper.plan(**mapping, on_unmapped="skip")
    assert (plan.failed, [step.work.title for step in plan.steps]) == (False, ["ns/mapped"])
    assert "ns/unmapped: it has no mapping" in str(plan.warnings)
    paper.pod("misrouted", {"t": "bad"})
    assert paper.plan(**mapping, on_unmapped="skip").failed
