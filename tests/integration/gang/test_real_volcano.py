"""Against Volcano's real podgroup controller, where VOLCANO_CONTROLLER_BIN names one."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import parse_amounts

from sandbox import objects as make
from sandbox.cluster import Cluster
from sandbox.processes import wait_for
from tests.integration.gang.scene import MIN_MEMBER, VOLCANO, by_name, group_name, links, queue, volcano_pod, workload
from tests.support.volcano_controller import require_volcano_controller, volcano_controller


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require_volcano_controller()
    with Cluster(tmp_path_factory.mktemp("volcano"), kueue=None) as started:
        yield started


def container(name, requests, limits):
    return {"name": name, "image": "example.com/app:1", "resources": {"requests": requests, "limits": limits}}


def seed(api, ns):
    """Only what every Volcano from v1.7 on reads in the same way."""
    overhead = {"podFixed": {"cpu": "250m", "memory": "64Mi"}}
    classes = [
        {"kind": "PriorityClass", "metadata": {"name": ns}, "value": 5},
        {"kind": "RuntimeClass", "metadata": {"name": ns}, "handler": "kata", "overhead": overhead},
    ]
    api.create_all([queue(ns), *classes])
    on_owner = {"volcano.sh/preemptable": "false", "volcano.sh/extra": "x", "other": "y"}
    owners = [workload(ns, kind.lower(), kind, on_owner) for kind in ("ReplicaSet", "StatefulSet", "DaemonSet")]
    owners.append(make.job(ns, "job") | {"metadata": make.metadata(ns, "job", annotations=on_owner)})
    on_pod = {
        "scheduling.volcano.sh/queue-name": ns,
        "volcano.sh/preemptable": "true",
        "volcano.sh/cooldown-time": "1m",
        "volcano.sh/revocable-zone": "*",
        "volcano.sh/jdb-min-available": "1",
        "volcano.sh/jdb-max-unavailable": "2",
    }
    labels = {"volcano.sh/preemptable": "true", "volcano.sh/cooldown-time": "1m", "other": "y"}
    devices = {"nvidia.com/gpu": "2", "hugepages-2Mi": "64Mi"}
    # v1.7 adds a pod's overhead even to a limit that is not set. Later versions do not.
    both_limits = {"cpu": "2", "memory": "1Gi"}
    large = {
        "containers": [
            container("a", {"cpu": "1500m", "memory": "1Gi", **devices}, {"memory": "2Gi", **devices}),
            container("b", {"ephemeral-storage": "5G"}, {"cpu": "2", "ephemeral-storage": "6G"}),
        ],
        "initContainers": [container("init", {"cpu": "8", "memory": "100Mi"}, {})],
    }
    api.create_all(
        [
            *(volcano_pod(ns, f"{o['metadata']['name']}-{n}", o) for o in api.create_all(owners) for n in range(2)),
            volcano_pod(ns, "keys", api.create(workload(ns, "keys", annotations=on_owner)), labels, annotations=on_pod),
            volcano_pod(ns, "jdb", annotations={"volcano.sh/jdb-max-unavailable": "50%"}, priorityClassName=ns),
            volcano_pod(ns, "large", **large),
            volcano_pod(ns, "overhead", runtimeClassName=ns, containers=[container("a", {"cpu": "1"}, both_limits)]),
            volcano_pod(ns, "best-effort", requests={}),
        ]
    )


def comparable(api, ns):
    def without_marks(values):
        return {key: value for key, value in (values or {}).items() if not key.startswith("scheduling.batchops.io/")}

    return {
        name: {
            "spec": group["spec"] | {"minResources": parse_amounts(group["spec"]["minResources"])},
            "phase": group["status"]["phase"],
            "owners": group["metadata"]["ownerReferences"],
            "labels": without_marks(group["metadata"].get("labels")),
            "annotations": without_marks(group["metadata"].get("annotations")),
        }
        for name, group in by_name(api, VOLCANO, ns).items()
    }


def wait_until_linked(api, ns):
    wait_for(lambda: all(links(api, ns).values()), "Volcano to link every pod")


def test_volcano_makes_the_same_groups_of_the_same_pods(api, cluster, ns, run_module):
    seed(api, ns)
    run_module("volcano_podgroups", namespaces=[ns])
    ours = comparable(api, ns), links(api, ns)
    assert len(ours[0]) == 9
    run_module("volcano_podgroups", namespaces=[ns], state="absent")
    assert api.items(VOLCANO, ns) == []

    with volcano_controller(cluster):
        wait_until_linked(api, ns)
        assert (comparable(api, ns), links(api, ns)) == ours
        mark = cluster.audit_mark()
        assert run_module("volcano_podgroups", namespaces=[ns])["summary"]["unchanged"] == 9 + 13
        assert cluster.writes_since(mark) == []


def test_neither_undoes_the_others_work(api, cluster, ns, run_module):
    early = api.create(workload(ns, "early", annotations={MIN_MEMBER: "2"}))
    api.create(volcano_pod(ns, "early-0", early))
    run_module("volcano_podgroups", namespaces=[ns])
    made_by_us = api.get(VOLCANO, ns, group_name(early))

    with volcano_controller(cluster):
        late = api.create(workload(ns, "late"))
        api.create_all([volcano_pod(ns, "late-0", late), volcano_pod(ns, "early-1", early)])
        wait_until_linked(api, ns)
        api.patch(late, {"metadata": {"annotations": {MIN_MEMBER: "3"}}})
        assert run_module("volcano_podgroups", namespaces=[ns])["report"]["changes"] == 1
        updated_by_us = api.get(VOLCANO, ns, group_name(late))
        assert updated_by_us["spec"]["minMember"] == 3

        api.create(volcano_pod(ns, "late-1", late))
        wait_until_linked(api, ns)
        assert not run_module("volcano_podgroups", namespaces=[ns])["changed"]
        assert [api.fresh(made_by_us), api.fresh(updated_by_us)] == [made_by_us, updated_by_us]
