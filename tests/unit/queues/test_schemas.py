"""What the cluster's own schema says about a manifest: which fields there are, and which can change."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.plan.snapshot import read_work

from tests.support.queue_manifests import admission_check, flavor, manifest, topology
from tests.support.queue_manifests import cluster_queue as cq
from tests.unit.queues.paper import key_of, planned, refusals, running

HOST = "kubernetes.io/hostname"


def spec_schema(kind, rules=(), **properties):
    spec = {"type": "object", "properties": properties, "x-kubernetes-validations": [{"rule": each} for each in rules]}
    return {kind: {"properties": {"spec": spec}}}


FLAVOR_FIELDS = spec_schema(
    "ResourceFlavor",
    nodeLabels={"type": "object", "additionalProperties": {"type": "string"}, "maxProperties": 1},
    tolerations={"type": "array", "items": {"type": "object", "properties": {"operator": {"type": "string"}}}},
    count={"type": "integer"},
    note={"type": "string"},
)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (
            "nodeLables: {a: b}",
            "line 5: spec.nodeLables is no field of a ResourceFlavor in this cluster's v1beta2. Write nodeLabels,",
        ),
        (
            "operator: Exists",
            "line 5: spec.operator is no field of a ResourceFlavor in this cluster's v1beta2. Check its",
        ),
        ("tolerations:\n  - {}\n  - operater: Exists", "line 7: spec.tolerations[1].operater is no field"),
        ("nodeLabels: {a: b, c: d}", "line 5: spec.nodeLabels has 2 entries. Kueue takes at most 1"),
        ("count: '3'", "line 5: spec.count must be of type integer"),
        ("count: on", "line 5: spec.count must be of type integer"),
        ("note: 1e3", "line 5: spec.note must be of type string. Put it in quotes"),
    ],
)
def test_what_the_schema_does_not_allow_is_refused_with_its_line(tmp_path, spec, message):
    file = tmp_path / "f.yml"
    file.write_text(
        f"apiVersion: kueue.x-k8s.io/v1beta2\nkind: ResourceFlavor\nmetadata: {{name: f}}\nspec:\n  {spec}\n"
    )
    live = flavor(nodeLabels={"a": "b"})
    result = planned([live], str(file), schemas=FLAVOR_FIELDS)
    assert message in refusals(result)["ResourceFlavor f"]
    assert (result.stages, result.after[key_of(live)]) == ((), live)


def test_a_version_that_is_not_served_is_converted_and_mentioned():
    check = admission_check("old")
    old = manifest("AdmissionCheck", "old", check["spec"] | {"retryDelayMinutes": 15}, version="v1beta1")
    result = planned([], [old], known={"unserved": {"v1beta1"}})
    assert result.after[key_of(old)]["spec"] == check["spec"]
    (warning,) = result.warnings
    assert warning.startswith("AdmissionCheck old: this cluster does not serve v1beta1.")


def levels_schema(rule):
    return spec_schema("Topology", levels={"x-kubernetes-validations": [{"rule": rule}, {"rule": f"has('{HOST}')"}]})


FIXED_LEVELS = levels_schema("self == oldSelf")
LOOSE_LEVELS = levels_schema(f"self == oldSelf || endsIn(self, oldSelf, '{HOST}')")


@pytest.mark.parametrize(
    ("schemas", "old", "new", "words"),
    [
        (FIXED_LEVELS, ["rack", HOST], ["zone", "rack", HOST], "is immutable"),
        (LOOSE_LEVELS, ["rack", HOST], ["zone", "rack", HOST], ""),
        (LOOSE_LEVELS, ["rack", HOST], ["rack"], f"only while {HOST} is the last"),
        (LOOSE_LEVELS, ["rack"], ["rack", HOST], f"only while {HOST} is the last"),
    ],
)
def test_levels_can_change_where_the_cluster_allows_it(schemas, old, new, words):
    (step,) = planned([topology("t", *old)], [topology("t", *new)], schemas=schemas).steps.values()
    assert step.outcome == ("failed" if words else "updated")
    assert words in str(step.reason)


AWARE = {"topologyName": "t", "nodeLabels": {"a": "b"}}
LIVE = [topology("t", "zone", "rack", HOST), flavor(**AWARE, tolerations=[{"key": "k"}]), cq("a")]


@pytest.mark.parametrize(
    "asked",
    [
        {"required": "rack"},
        {"preferred": "rack"},
        {"podSetSliceRequiredTopology": "rack", "podSetSliceSize": 2},
        {"podsetSliceRequiredTopologyConstraints": [{"topology": "rack", "size": 2}]},
    ],
)
def test_a_level_that_work_asks_for_is_not_removed(asked):
    pod_set = {"name": "main", "count": 4, "template": {"spec": {"containers": []}}, "topologyRequest": asked}
    metadata = {"namespace": "ns", "name": "rival", "uid": "1"}
    work = [read_work({"metadata": metadata, "spec": {"queueName": "a", "podSets": [pod_set]}})]
    result = planned(LIVE, [topology("t", "zone", HOST)], work, schemas=LOOSE_LEVELS)
    assert "Without the level rack, work like Workload ns/rival would wait" in refusals(result)["Topology t"]
    assert not refusals(planned(LIVE, [topology("t", "rack", HOST)], work, schemas=LOOSE_LEVELS))


NAME_RULE = "self.topologyName == oldSelf.topologyName"
MORE = {"tolerations": [{"key": "k", "operator": "Equal"}, {"key": "more"}]}
TAINTED = {"tolerations": [{"key": "k"}], "nodeTaints": [{"key": "k", "effect": "NoSchedule"}]}


@pytest.mark.parametrize(
    ("rules", "spec", "words"),
    [
        (
            ["!has(oldSelf.topologyName) || self == oldSelf"],
            TAINTED,
            "spec.nodeTaints of a ResourceFlavor is immutable",
        ),
        ([NAME_RULE, "self.tolerations == oldSelf.tolerations"], TAINTED, ""),
        ([NAME_RULE, "self.tolerations == oldSelf.tolerations"], MORE, "spec.tolerations of a ResourceFlavor is"),
        ([NAME_RULE], MORE, ""),
        ([NAME_RULE], {}, "Kueue could evict Job ns/run from tainted nodes"),
        ([NAME_RULE], MORE | {"nodeLabels": {"a": "c"}}, "spec.nodeLabels of a ResourceFlavor is immutable"),
    ],
)
def test_a_topology_aware_flavor_can_change_as_far_as_the_cluster_and_its_work_allow(rules, spec, words):
    schemas = spec_schema("ResourceFlavor", rules)
    (step,) = planned(LIVE, [flavor(**AWARE | spec)], [running("run")], schemas=schemas).steps.values()
    assert step.outcome == ("failed" if words else "updated")
    assert words in str(step.reason)
