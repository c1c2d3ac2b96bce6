"""Making routes: rules that a policy cannot evaluate, queues that could admit nothing, and what is stored."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.registry import QUEUEABLE
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.resources import Resource
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.local_queues import LocalQueue
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.records import HoldRecord
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.settings import parse_settings
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.input.options import (
    import_options,
    with_defaults,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.snapshot import Catalog
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.decision import route_of
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.model import Routes
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.plan.routes import plan_routes, queues_to_hold
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.plan.snapshot import Snapshot
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.plan.steps import rollout_of
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.policy import manifests
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.read import read_policies

from sandbox import objects as make
from tests.support.paper import NS, Paper
from tests.support.scene import GPU, ROOMY

TO_MAIN, TO_OTHER = {"toLocalQueue": "main"}, {"toLocalQueue": "other"}
BY_TEAM = {"rules": [], "queue_label": "team", "queue_mapping": {"red": "main", "blue": "other"}}


@pytest.fixture
def paper():
    return Paper()


def snapshot_of(paper, options):
    def by_name(kind):
        return {obj["metadata"]["name"]: obj for obj in paper.all(kind)}

    catalog = Catalog(
        cluster_queues=by_name("ClusterQueue"),
        flavors=by_name("ResourceFlavor"),
        admission_checks=by_name("AdmissionCheck"),
        limit_ranges={NS: paper.all("LimitRange")},
    )
    queues = {LocalQueue(obj).key: LocalQueue(obj) for obj in paper.all("LocalQueue")}
    settings = parse_settings(json.dumps(paper.configuration), "queueing")
    kinds = tuple(kind for kind in QUEUEABLE if kind in options.kinds)
    return Snapshot(paper.namespaces, kinds, queues, catalog, settings, paper.all("Deployment"))


def planned(paper, mode="route", **params):
    options = import_options(with_defaults({"rules": [TO_MAIN], **params}))
    return plan_routes(snapshot_of(paper, options), options, mode)


def answer(plan, namespace_labels=None, labels=None, **pod):
    """The queue of a new pod, or the code of the reason why it gets none."""
    obj = {"apiVersion": "v1"} | make.pod(NS, "new", labels, node=None, **pod)
    decision = route_of(obj, namespace_labels or {}, plan.routes.get(NS))
    return decision.queue or str(decision.reason.code)


@pytest.mark.parametrize(
    ("match", "code", "remedy"),
    [
        ({"where": "spec.hostNetwork"}, "where_rule", "Match on labels"),
        ({"where": "starts_with(metadata.name, 'a') || spec.x"}, "where_rule", "starts_with(metadata.name"),
        ({"where": "contains(keys(@), metadata.namespace)"}, "where_rule", "metadata.namespace alone"),
        ({"ownerLabels": {"app": "api"}}, "owner_labels_rule", "on the owner's template"),
        ({"ownerKinds": ["Notebook"]}, "owner_kinds_rule", "single_pod_owners"),
    ],
)
def test_a_rule_that_a_policy_cannot_evaluate_is_refused_unless_it_cannot_matter(paper, match, code, remedy):
    with pytest.raises(Failure, match="Rule 1 ") as refusal:
        planned(paper, rules=[{"match": match} | TO_OTHER, TO_MAIN])
    assert str(refusal.value.reason.code) == code
    assert remedy in refusal.value.reason.remedy
    for rules in (
        [TO_MAIN, {"match": match} | TO_OTHER],
        [{"match": match | {"namespaces": ["elsewhere"]}} | TO_OTHER, TO_MAIN],
        [{"match": match} | TO_MAIN, TO_MAIN],
    ):
        assert answer(planned(paper, rules=rules)) == "main"


def test_the_label_of_an_owner_is_resolved_when_planning_and_never_guessed(paper):
    def of_deployment(plan, name):
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": f"{name}-abc", "uid": "1"}}
        return answer(plan, {"team": "red"}, {"pod-template-hash": "abc"}, owner=owner)

    paper.add(make.controller("Deployment", NS, "blue", {"team": "blue"}))
    paper.add(make.controller("Deployment", NS, "plain"))
    names = ("blue", "plain", "unknown")
    assert [of_deployment(planned(paper, **BY_TEAM), name) for name in names] == ["not_mapped", "main", "main"]
    paper.add(make.local_queue(NS, "other", "cq"))
    plan = planned(paper, **BY_TEAM)
    assert [of_deployment(plan, name) for name in names] == ["other", "main", "owner_unseen"]
    assert "a new Deployment" in plan.warnings[0]
    rules = [{"match": {"labels": {"team": ""}, "ownerLabels": {"team": "blue"}}} | TO_OTHER, TO_MAIN]
    plan = planned(paper, rules=rules, queue_label="team", queue_mapping={"red": "main"})
    assert [of_deployment(plan, name) for name in names] == ["other", "main", "owner_unseen"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"namespaceSelector": None}, "namespaceSelector"),
        ({"resourceGroups": [make.resource_group({"gone": ROOMY})]}, "ResourceFlavor gone"),
        ({"admissionChecks": ["gone"]}, "AdmissionCheck gone"),
        ({"admissionChecks": ["remote"]}, "other clusters"),
        ({"resourceGroups": [make.resource_group({"any": {GPU: "1"}})]}, "LimitRange gives every pod memory"),
    ],
)
def test_a_queue_that_could_admit_nothing_gets_no_route(paper, spec, words):
    paper.add(
        {
            "kind": "AdmissionCheck",
            "metadata": {"name": "remote"},
            "spec": {"controllerName": "kueue.x-k8s.io/multikueue"},
        }
    )
    paper.add(
        {"kind": "LimitRange", "metadata": {}, "spec": {"limits": [{"type": "Container", "default": {"memory": "1"}}]}}
    )
    assert answer(planned(paper)) == "main"
    paper.cluster_queue["spec"] |= spec
    plan = planned(paper)
    assert answer(plan) == "no_routes"
    assert words in plan.warnings[0]


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({}, "not_covered"),
        ({"excludeResourcePrefixes": ["example.com/"]}, "main"),
        ({"quotaCheckStrategy": "IgnoreUndeclared"}, "main"),
        ({"transformations": [{"input": "example.com/mig", "strategy": "Replace", "outputs": {GPU: 1}}]}, "main"),
        ({"transformations": [{"input": "example.com/mig", "strategy": "Retain", "outputs": {GPU: 1}}]}, "not_covered"),
    ],
)
def test_kueues_settings_say_which_resources_a_queue_must_cover(paper, resources, expected):
    paper.configuration["resources"] = resources
    assert answer(planned(paper), requests={"example.com/mig": "1"}) == expected


def test_the_system_kueue_and_what_kueue_does_not_manage_are_never_routed(paper):
    for name in ("kube-public", "queueing", "unmanaged"):
        paper.namespaces[name] = {"managed": "no"} if name == "unmanaged" else {}
        paper.add(make.local_queue(name, "main", "cq"))
    excluded = {"key": "managed", "operator": "DoesNotExist"}
    paper.configuration = {"managedJobsNamespaceSelector": {"matchExpressions": [excluded]}}
    plan = planned(paper)
    assert list(plan.routes) == [NS]
    assert plan.routes[NS].kinds == ["Job"]
    assert "integration for Pod, PyTorchJob, TFJob is off" in plan.warnings[0]


def test_the_queues_that_share_quota_with_a_changed_namespace_are_held(paper):
    paper.cluster_queue["spec"]["cohortName"] = "all"
    for name, cohort, policy in (("sibling", "all", "None"), ("stopped", "all", "Hold"), ("apart", "", "None")):
        paper.namespaces[name] = {}
        paper.add(make.cluster_queue(name, {"any": ROOMY}, cohortName=cohort))
        paper.add(make.local_queue(name, "main", name, stopPolicy=policy))
    snapshot = snapshot_of(paper, import_options(with_defaults({})))
    assert [queue.key[0] for queue in queues_to_hold(planned(paper), [NS], snapshot)] == [NS, "sibling"]


def test_routes_are_stored_with_a_format_and_within_a_limit(paper):
    routes = planned(paper).routes[NS]
    assert Routes.read({Routes.key: routes.encode()}) == routes
    with pytest.raises(Failure, match=Routes.key):
        Routes.read({Routes.key: routes.encode().replace('"format":1', '"format":2')})
    with pytest.raises(Failure, match="the limit is"):
        manifests.desired_policy(replace(routes, rules=routes.rules * 1000), NS)


@pytest.mark.parametrize(
    ("listed", "continued", "bound"),
    [("a", "first", "ab"), ("bd", "first", "ab"), ("c", "second", "c"), ("d", None, ""), ("bc", None, "bc")],
)
def test_a_run_answers_only_for_the_routes_of_the_rollout_that_it_continues(listed, continued, bound):
    rollouts = {"a": "first", "b": "first", "c": "second"}
    rollout = rollout_of(list(listed), rollouts)
    assert (rollout.name if rollout.name in rollouts.values() else None, rollout.bound) == (continued, set(bound))


def test_a_namespace_that_is_split_off_does_not_rejoin_the_rollout_that_began_with_it():
    began = rollout_of(["a"], {}).name
    assert rollout_of(["a"], {"b": began}).name != began


def test_an_ordinary_hold_is_stored_as_it_always_was():
    assert HoldRecord("a", "None").encode() == '{"format":1,"previous":"None","run":"a"}'


@pytest.mark.parametrize(("served", "used"), [(["v1", "v1beta1"], "v1"), (["v1"], "v1"), (["v1beta1"], "v1beta1")])
def test_the_newest_version_of_the_mutating_api_is_used(served, used):
    def discover(group, version):
        kinds = [*manifests.MUTATING * (version in served), *manifests.VALIDATING]
        return {kind: Resource(group, version, kind.lower(), kind, False) for kind in kinds}

    client = SimpleNamespace(discover=discover, each=lambda _read, resources: [{} for _ in resources])
    assert [each.version for each in read_policies(client).resources.values()] == [used, used, "v1", "v1"]


def test_a_rollout_without_routing_says_how_much_will_leak(paper):
    paper.pod("bare", requests={GPU: "2"})
    deployment = paper.add(make.controller("Deployment", NS, "web"))
    paper.pod("web-1", requests={GPU: "1"}, owner=paper.controller("ReplicaSet", "web-1", owner=deployment))
    assert f"3 {GPU} will leak out of the queues as" in " ".join(paper.plan(routing_mode="none").warnings)
    assert "leak" not in " ".join(paper.plan(routing_mode="route").warnings)
