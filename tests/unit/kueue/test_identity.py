"""When two things are the same to Kueue, and what we store."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.pod import POD
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.local_queues import LocalQueue
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.pod_sets import (
    PodSet,
    shape_of,
    stored_shape,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.apply.protocol.exemption import expression
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.input.options import Options
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.members import read_member
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.writes.patches import unmarks_patch


def pod_set(**container):
    return {"name": "main", "count": 1, "template": {"spec": {"containers": [{"name": "a", **container}]}}}


@pytest.mark.parametrize(
    ("owner", "stored", "same"),
    [
        ({"resources": {"limits": {"cpu": 1}}}, {"resources": {"limits": {"cpu": "1000m"}}}, True),
        (
            {"args": [], "ports": [{"containerPort": 1}]},
            {"resources": {}, "ports": [{"containerPort": 1, "protocol": "TCP"}]},
            True,
        ),
        ({"image": "a"}, {"image": "b"}, False),
        ({"args": ["a", ""]}, {"args": ["a"]}, False),
        ({"resources": {"requests": {"cpu": "0"}}}, {}, False),
        ({"aFieldOfTheFuture": "x"}, {}, False),
    ],
)
def test_a_workload_matches_by_meaning(owner, stored, same):
    assert (
        shape_of([PodSet.pack(pod_set(**owner), {}, {})]) == stored_shape({"spec": {"podSets": [pod_set(**stored)]}})
    ) == same


def test_a_user_name_cannot_widen_the_exemption():
    assert 'username == "a\\") || true || (\\"" &&' in expression('a") || true || ("', "m", ["n"])


def test_marks_in_format_1_are_understood():
    added = '{"annotations":{},"format":1,"labels":{"by":"us","kueue.x-k8s.io/managed":"true"}}'
    metadata = {"name": "a", "uid": "1", "resourceVersion": "1", "creationTimestamp": ""}
    metadata |= {
        "labels": {"by": "us", "kueue.x-k8s.io/managed": "true"},
        "annotations": {"scheduling.batchops.io/added": added},
    }
    member = read_member(POD, {"metadata": metadata, "spec": {}, "status": {}}, Options())
    assert unmarks_patch(member)["metadata"]["labels"] == {"by": None, "kueue.x-k8s.io/managed": None}

    hold = {"scheduling.batchops.io/hold": '{"format":1,"previous":"None","run":"abc"}'}
    queue = LocalQueue({"metadata": {"annotations": hold}, "spec": {"stopPolicy": "Hold"}})
    assert (queue.holder, queue.own_policy) == ("abc", "None")
