"""Each kind gets its queue, and what Kueue would refuse or never start does not. `route_of` must say the same."""

import json
from contextlib import suppress

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.decision import route_of

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.processes import wait_for
from tests.support.routing import ROUTED, as_new, dry_run, route, stored_routes
from tests.support.routing_samples import FPGA, samples, set_up
from tests.support.safety import QUEUE, labels
from tests.support.scene import Scene


@pytest.fixture
def scene(cluster, ns):
    return set_up(Scene(cluster, ns))


def test_work_is_routed_unless_it_shows_that_kueue_would_harm_it(scene, api, ns):
    route(scene, kinds=["all"], single_pod_owners=["Workflow.argoproj.io"])
    routes = stored_routes(api)[ns]
    wrong = {}
    for title, (obj, code) in samples(ns).items():
        stored, decision = dry_run(api, obj), route_of(as_new(api, obj), {}, routes)
        added = json.loads(stored["metadata"].get("annotations", {}).get(ROUTED, "null"))
        found = added, labels(stored).get(QUEUE), str(decision.reason.code) if decision.reason else None
        expected = None, labels(obj).get(QUEUE), code
        if code is None:
            expected = {"format": 1, "labels": {QUEUE: "main"}}, "main", None
        if found != expected:
            wrong[title] = found
    assert wrong == {}


def test_a_risk_that_the_import_accepts_is_accepted_for_new_work(scene, api, ns):
    risks = ["resize", "deadline", "foreign_owner"]
    route(scene, kinds=["all"], accept_risks=risks)
    routes = stored_routes(api)[ns]
    risky = [obj for obj, code in samples(ns).values() if code in risks]
    assert {labels(dry_run(api, obj)).get(QUEUE) for obj in risky} == {"main"}
    assert {route_of(as_new(api, obj), {}, routes).queue for obj in risky} == {"main"}
    service = samples(ns)["RayService"][0]
    assert (labels(dry_run(api, service)).get(QUEUE), route_of(as_new(api, service), {}, routes).queue) == (None, "")


def test_text_stays_text_and_a_name_that_is_yet_to_be_generated_is_not_guessed(scene, api, ns):
    hostile = '") || true || ("\\ \u2028\n{é}'
    rules = [
        {"match": {"priorityClassName": hostile}, "skip": True},
        {"match": {"where": f"starts_with(metadata.name, `{json.dumps(hostile)}`)"}, "skip": True},
        {"match": {"where": "starts_with(metadata.name, 'notebook-')"}, "skip": True},
        {"toLocalQueue": "main"},
    ]
    route(scene, rules=rules)
    routes, pod = stored_routes(api)[ns], as_new(api, make.pod(ns, "", node=None))
    for start, queue in {"train-": "main", "notebook-ann-": "", "note": ""}.items():
        pod["metadata"]["generateName"] = start
        assert labels(dry_run(api, pod)).get(QUEUE, "") == route_of(pod, {}, routes).queue == queue


def test_a_fault_in_a_policy_lets_the_work_through(scene, api, ns):
    malformed = samples(ns)["AppWrapper"][0]
    malformed["spec"]["components"][0]["template"]["spec"]["containers"] = 7
    route(scene, kinds=["all"])
    with pytest.raises(RefusedError):
        dry_run(api, malformed)

    def let_through():
        with suppress(RefusedError):
            return dry_run(api, malformed)

    for mode in ("deny", "route"):
        route(scene, kinds=["all"], mode=mode, constants={})
        # The strict policy above may stay in the API server's cache for a moment.
        assert QUEUE not in labels(wait_for(let_through, "the malformed work to be let through"))


def test_the_survey_names_the_running_work_whose_like_is_left_alone(scene, api, ns, run_module):
    scheduled = scene.pod("scheduled", node=None)
    api.request(
        "POST",
        f"{api.path('Pod', ns, 'scheduled')}/binding",
        {"metadata": {"name": "scheduled"}, "target": {"name": "node"}},
    )
    assert api.fresh(scheduled)["spec"]["nodeName"]
    scene.pod("pinned", node="node")
    scene.pod("of-the-job", owner=scene.job("fpga", requests={FPGA: "1"}))
    route(scene)
    report = run_module("kueue_survey_info", namespaces=[ns])["report"]
    assert {each["name"]: each["code"] for each in report["not_routed"]} == {
        "pinned": "node_name",
        "fpga": "not_covered",
    }
