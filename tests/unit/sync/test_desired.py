import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import parse_amounts
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.desired import (
    MANAGED_FIELDS,
    Desired,
    merge_patch,
    value_at,
)
from hypothesis import given
from hypothesis import strategies as st

PATHS = [
    "spec.minAvailable",
    "spec.priorityClassName",
    "spec.networkTopology.mode",
    "spec.networkTopology.highestTierAllowed",
    "metadata.labels.volcano.sh/a.b",
    "metadata.annotations.volcano.sh/a.b",
]
FIELDS = st.dictionaries(st.sampled_from(PATHS), st.sampled_from(["", "x", 0, 1]))
JSON = st.recursive(st.integers(0, 2), lambda inner: st.dictionaries(st.sampled_from("abc"), inner), max_leaves=8)


def merged(target, patch):
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    changed = {key: merged(target.get(key), value) for key, value in patch.items() if value is not None}
    return {key: value for key, value in target.items() if key not in patch} | changed


def made(fields):
    return Desired([], fields).new_object("ns", "name", "test")


@given(JSON, JSON)
def test_a_merge_patch_leads_from_one_value_to_the_other(before, after):
    assert merged(before, merge_patch(before, after)) == after


@given(FIELDS, FIELDS)
def test_correcting_an_object_gives_what_creating_it_would(old, new):
    desired = Desired([], new)
    assert bool(desired.drift(made(old))) == (old != new)
    assert desired.corrected(made(old)) == made(new)


@pytest.mark.parametrize(
    ("stored", "drifted"),
    [
        ({"cpu": "1000m", "memory": 1073741824}, False),
        ({"cpu": 1, "memory": "1024Mi"}, False),
        ({"cpu": "1", "memory": "1G"}, True),
        ({"cpu": "1", "memory": "1Gi", "nvidia.com/gpu": "1"}, True),
        ({"cpu": "1e1.5", "memory": "1Gi"}, True),
    ],
)
def test_quantities_are_compared_by_value(stored, drifted):
    desired = Desired(
        [], {"spec.minResources": {"cpu": "1", "memory": "1Gi"}}, meanings={"spec.minResources": parse_amounts}
    )
    assert bool(desired.drift(made({"spec.minResources": stored}))) == drifted


def test_a_default_fills_a_gap_and_never_replaces_a_value():
    desired = Desired([], {}, unless_set={"spec.queue": "default"})
    assert value_at(desired.corrected(made({})), "spec.queue") == "default"
    assert desired.drift(made({"spec.queue": "set-by-an-option"})) == {}


def test_an_edited_record_cannot_strip_an_object_of_its_owner():
    obj = Desired([{"uid": "1"}], {}).new_object("ns", "name", "test")
    obj["metadata"]["annotations"][MANAGED_FIELDS] = "metadata.ownerReferences,metadata,spec,,"
    assert Desired([], {}).drift(obj) == {}
