"""Whether a node can run a pod."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.nodes import NoNode, read_node, why_no_node
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import parse_amounts

from sandbox import objects as make

GPU = "nvidia.com/gpu"


def node(name, labels=None, gpus=0, taint=None, ready="True", **spec):
    spec["taints"] = [{"key": taint, "effect": "NoSchedule"}] if taint else []
    status = {"allocatable": {"cpu": "8", GPU: str(gpus)}, "conditions": [{"type": "Ready", "status": ready}]}
    return read_node(make.node(name, labels) | {"spec": spec, "status": status})


def affinity(**term):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"affinity": {"nodeAffinity": required}}


NODES = [
    node("plain", {"pool": "plain"}),
    node("small", {"pool": "small"}, 2, GPU),
    node("large", {"pool": "large"}, 8, GPU),
    node("cordoned", {"pool": "cordoned"}, unschedulable=True),
    node("down", {"pool": "down"}, ready="Unknown"),
    node("lost", {"pool": "lost"}, taint="node.kubernetes.io/unreachable"),
]
SMALL, LARGE = (make.flavor(name, {"pool": name}) for name in ("small", "large"))
TOLERANT = make.flavor("small", {"pool": "small"}, tolerations=[{"operator": "Exists"}])


@pytest.mark.parametrize(
    ("spec", "requests", "flavors", "code"),
    [
        ({}, {GPU: 8}, [], None),
        ({}, {GPU: 8}, [LARGE], None),
        ({}, {GPU: 8}, [SMALL], NoNode.NODE_TOO_SMALL),
        ({}, {"cpu": 1}, [SMALL], NoNode.NODE_TAINTED),
        ({}, {"cpu": 1}, [TOLERANT], None),
        ({"tolerations": [{"key": GPU, "effect": "NoExecute"}]}, {"cpu": 1}, [SMALL], NoNode.NODE_TAINTED),
        ({}, {GPU: 1}, [SMALL, LARGE], NoNode.FLAVOR_CONTRADICTS),
        ({"nodeSelector": {"zone": "a"}}, {}, [], NoNode.NONE_SELECTED),
        (affinity(matchExpressions=[{"key": "pool", "operator": "DoesNotExist"}]), {}, [], NoNode.NONE_SELECTED),
        (affinity(matchFields=[{"key": "metadata.name", "operator": "In", "values": ["plain"]}]), {}, [], None),
        *(({"nodeSelector": {"pool": pool}}, {}, [], NoNode.NODE_UNAVAILABLE) for pool in ("cordoned", "down", "lost")),
    ],
)
def test_why_no_node_can_run_a_pod(spec, requests, flavors, code):
    reason = why_no_node(NODES, spec, parse_amounts(requests), flavors)
    assert (reason and reason.code) is code
