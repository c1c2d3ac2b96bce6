"""Rules and labels that lie around the work: on its owners and its namespace."""

from dataclasses import replace

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.owners import Owners
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.importing import plan_import

from sandbox import objects as make
from tests.support.paper import NS, verdicts, warned
from tests.support.safety import QUEUE
from tests.support.scene import GPU

CLASS = "kueue.x-k8s.io/priority-class"
BY_TEAM = {"rules": [], "queue_label": "team", "queue_mapping": {"a": "main", "b": "other"}}


def deployed(paper, own=None, middle=None, top=None):
    paper.add(make.local_queue(NS, "other", "cq"))
    paper.pod("p", own, owner=paper.controller("ReplicaSet", "r", middle, paper.controller("Deployment", "d", top)))


@pytest.mark.parametrize(
    ("match", "holds"),
    [
        ({"namespaces": ["x", NS]}, True),
        ({"namespaces": ["x"]}, False),
        ({"namespaceLabels": {"tier": "gold"}}, True),
        ({"namespaceLabels": {"tier": "tin"}}, False),
        ({"ownerLabels": {"at": "top"}}, True),
        ({"ownerLabels": {"at": "middle"}}, False),
        ({"ownerLabels": {"at": "pod"}}, False),
        ({"ownerLabels": {"missing": ""}}, True),
        ({"ownerLabels": {"at": "top"}, "labels": {"at": "top"}}, False),
        ({"namespaces": ["x"], "where": "abs(metadata.name)"}, False),
    ],
)
def test_a_rule_looks_around(paper, match, holds):
    deployed(paper, {"at": "pod"}, {"at": "middle"}, {"at": "top"})
    paper.namespaces[NS]["tier"] = "gold"
    (step,) = paper.plan(rules=[{"match": match, "toLocalQueue": "other"}, {"toLocalQueue": "main"}]).steps
    assert step.queue == ("other" if holds else "main")


def test_a_job_is_its_own_topmost_owner_and_a_bare_pod_has_none(paper):
    paper.job("job", {"a": "b"})
    paper.pod("pod", {"a": "b"})
    plan = paper.plan(rules=[{"match": {"ownerLabels": {"a": "b"}}, "toLocalQueue": "main"}])
    assert [step.work.lead.name for step in plan.steps] == ["job"]


@pytest.mark.parametrize(
    ("own", "top", "namespace", "answer"),
    [
        ("b", "a", "a", "other"),
        (None, "b", "a", "other"),
        (None, None, "b", "other"),
        ("x", "a", "a", "No mapping for team=x"),
        (None, "x", "a", "No mapping for team=x"),
        (None, None, None, "has no label team"),
    ],
)
def test_the_nearest_queue_label_decides(paper, own, top, namespace, answer):
    own, top, paper.namespaces[NS] = ({"team": value} if value else {} for value in (own, top, namespace))
    deployed(paper, own, {"team": "a"}, top)
    plan = paper.plan(**BY_TEAM)
    assert answer in (plan.steps[0].queue if plan.steps else verdicts(plan)["p"])


@pytest.mark.parametrize("mapping", [BY_TEAM, {"rules": [{"match": {"ownerLabels": {"a": ""}}, "skip": True}]}])
def test_an_owner_that_may_not_be_read_is_not_taken_for_one_without_labels(paper, mapping):
    deployed(paper)
    paper.namespaces[NS]["team"] = "a"
    options = paper.options(**mapping)
    snapshot = replace(paper.snapshot(options), owners=Owners({}, frozenset({"ReplicaSet"})))
    assert "may not be read" in verdicts(plan_import(snapshot, options))["p"]


@pytest.mark.parametrize("namespaces", [None, [], "one", ["Not a name"]])
def test_a_rule_with_no_usable_namespace_is_refused(paper, namespaces):
    with pytest.raises(Failure, match=r"rules\[0\]"):
        paper.options(rules=[{"match": {"namespaces": namespaces}, "skip": True}])


def test_a_rule_gives_a_priority_class(paper):
    high, low = paper.priority("high", 9), paper.priority("low", 1)
    rules = [{"toLocalQueue": "main", "toPriorityClass": "high"}]
    paper.pod("earlier")
    paper.import_all()
    for name, labels in (("bare", {}), ("agrees", high), ("differs", low)):
        paper.pod(name, labels)
    plan = paper.plan(rules=rules)
    assert [(step.priority.value, step.priority.source) for step in plan.steps] == [(9, "label"), (9, "rule")]
    assert plan.steps[1].patch(plan.steps[1].work.lead)["metadata"]["labels"][CLASS] == "high"
    assert "is low, but a rule says high" in verdicts(plan)["differs"]
    assert verdicts(plan)["earlier"].startswith("unchanged: It keeps the priority")


def test_a_skip_rule_does_not_take_imported_work_back(paper):
    paper.pod("imported")
    paper.import_all()
    paper.pod("new")
    assert warned(paper.plan(rules=[{"skip": True}])).startswith("ns/imported: a rule skips it")


@pytest.mark.parametrize(
    ("kinds", "matched"),
    [
        (["ReplicaSet", "StatefulSet"], ["db", "web"]),
        (["Deployment"], ["web"]),
        (["CronJob"], ["nightly"]),
        (["Job"], ["nightly", "train"]),
        (["Pod"], []),
    ],
)
def test_a_rule_matches_any_controller_above_the_pods(paper, kinds, matched):
    paper.pod("web", owner=paper.controller("ReplicaSet", "web", owner=paper.controller("Deployment", "web")))
    paper.pod("db", owner=paper.controller("StatefulSet", "db"))
    paper.pod("bare")
    paper.job("nightly", owner=paper.controller("CronJob", "nightly"))
    paper.job("train")
    plan = paper.plan(rules=[{"match": {"ownerKinds": kinds}, "toLocalQueue": "main"}, {"skip": True}])
    assert sorted(step.work.lead.name for step in plan.steps) == matched


@pytest.mark.parametrize("kinds", [None, [], "Job", ["job"], ["apps/Deployment"]])
def test_a_rule_with_no_usable_owner_kind_is_refused(paper, kinds):
    with pytest.raises(Failure, match=r"rules\[0\].*(kind)"):
        paper.options(rules=[{"match": {"ownerKinds": kinds}, "skip": True}])


def test_the_ways_of_mapping_combine_in_order(paper, tmp_path):
    for name in ("inline", "file", "map", "own"):
        paper.add(make.local_queue(NS, name, "cq"))
    pods = [
        paper.pod("a", {"team": "007"}, requests={GPU: "1"}),
        paper.pod("b", {"team": "007", "v": "1.10"}),
        paper.pod("c", {"team": "007"}),
        paper.pod("d", {QUEUE: "own"}),
    ]
    file = tmp_path / "mapping.yml"
    file.write_text("---\r\n- match:\r\n    labels: {v: 1.10}  # text\r\n  toLocalQueue: file\r\n", encoding="utf-16")
    inline = [{"match": {"resources": [GPU], "where": "metadata.name == 'a'"}, "toLocalQueue": "inline"}]
    workloads = paper.import_all(rules=inline, mapping_file=str(file), queue_label="team", queue_mapping={"007": "map"})
    queues = ["inline", "file", "map", "own"]
    assert [pod["metadata"]["labels"][QUEUE] for pod in pods] == queues
    assert [workload["spec"]["queueName"] for workload in workloads] == queues
