"""What an import charges, with which priority, and what the forecast makes of it."""

import pytest

from tests.support.paper import set_condition, verdicts, warned
from tests.support.scene import GPU

CLASS = "kueue.x-k8s.io/priority-class"


def test_kueues_exclusions_and_transformations_decide_the_charge(paper):
    paper.pod("a", requests={"cpu": "1", "example.com/mig": "2", "other.io/nic": "1"})
    mig = {"input": "example.com/mig", "strategy": "Replace", "outputs": {"memory": "5Gi"}}
    paper.configuration["resources"] = {"excludeResourcePrefixes": ["other.io/"], "transformations": [mig]}
    assert "does not cover other.io/nic" in verdicts(paper.plan(exclude_resource_prefixes=[]))["a"]
    assert paper.plan().steps[0].assignments[0].usage == {"cpu": "1", "memory": "10Gi"}


@pytest.mark.parametrize(
    ("version", "gate", "value", "priority"),
    [
        ("v0.20.0", None, 100, 100),
        ("v0.19.2", None, 100, 0),
        ("v0.19.2", True, 100, 100),
        ("v0.20.0", False, 100, 0),
        ("v0.20.0", None, -5, -5),
        (None, None, 100, 100),
        (None, None, -5, 0),
    ],
)
def test_the_default_workload_priority_class(paper, version, gate, value, priority):
    paper.priority("default", value)
    paper.pod("a")
    paper.configuration["featureGates"] = {} if gate is None else {"WorkloadPriorityClassDefaulting": gate}
    plan = paper.plan(kueue_version=version)
    (step,) = plan.steps
    assert step.priority.value == priority
    assert step.patch(step.work.lead)["metadata"]["labels"].get(CLASS) == ("default" if priority else None)
    assert ("could not be told" in warned(plan)) == (version is None)


def test_a_workload_class_outranks_the_pods_which_outranks_the_global_default(paper):
    for name, value in (("global", 1), ("named", 2)):
        paper.add({"kind": "PriorityClass", "metadata": {"name": name}, "value": value, "globalDefault": value == 1})
    paper.pod("a")
    paper.pod("b", priorityClassName="named")
    paper.pod("c", paper.priority("labelled", 3), priorityClassName="named")
    assert [step.priority.value for step in paper.plan().steps] == [1, 2, 3]


def test_the_forecast_adds_the_import_to_what_is_held(paper):
    paper.workload("held", holds={GPU: "3"})
    paper.workload("pending")
    set_condition(paper.workload("finished", holds={GPU: "50"}), "Finished")
    paper.job("job", pods=2, requests={GPU: "2"})
    assert paper.quota(GPU) == {("cq", "any"): ("3", "7")}


def test_the_forecast_leaves_out_pods_that_will_not_run_again(paper):
    paper.job("job", pods=4)["status"] = {"ready": 1, "succeeded": 3}
    assert paper.quota("cpu") == {("cq", "any"): ("0", "1")}
    (workload,) = paper.import_all()
    assert paper.quota("cpu") == {("cq", "any"): ("4", "4")}
    workload["status"]["reclaimablePods"] = [{"name": "main", "count": 3}]
    assert paper.quota("cpu") == {("cq", "any"): ("1", "1")}


@pytest.mark.parametrize(("label", "limit"), [("2147483647", 2147483647), ("2147483648", None), ("0", None)])
def test_a_time_limit_is_read_as_kueue_reads_it(paper, label, limit):
    paper.pod("a", {"kueue.x-k8s.io/max-exec-time-seconds": label})
    assert ("counted from the import" in warned(paper.plan(accept_risks=["deadline"]))) == bool(limit)
    assert verdicts(paper.plan())["a"].endswith("(risk deadline).") == bool(limit)
    assert paper.import_all(accept_risks=["deadline"])[0]["spec"].get("maximumExecutionTimeSeconds") == limit
