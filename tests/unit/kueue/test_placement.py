"""Which flavor work is charged to, where Kueue is told that it is, and what its devices cost."""

from dataclasses import replace

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.resources import Resource
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.topology import Domains
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.charging.forecast import forecast
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.importing import plan_import
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.writes import manifests
from ansible_collections.batchops.scheduling.plugins.module_utils.task.quota import remark_on

from sandbox import objects as make
from tests.support.paper import NOW, NS, Paper, set_condition, verdicts, warned
from tests.support.scene import GPU, GROUP_NAME, GROUP_TOTAL

HOST, KUEUE = "kubernetes.io/hostname", "kueue.x-k8s.io/"
IN_ONE_RACK = {f"{KUEUE}podset-required-topology": "rack"}
UNCONSTRAINED = f"{KUEUE}podset-unconstrained-topology"


def with_flavors(*flavors, **cluster_queue):
    """Each is a name, a quota and the flavor's spec. The nodes `spot` and `fixed` have their names as `pool`."""
    paper = Paper(**cluster_queue)
    paper.cluster_queue["spec"]["resourceGroups"] = [make.resource_group({name: quota for name, quota, _ in flavors})]
    for name, _, spec in flavors:
        paper.add(make.flavor(name, **spec))
    for name in ("spot", "fixed"):
        paper.add(make.node(name, {"pool": name}))
    return paper


def pool(name, cpus):
    return name, {"cpu": str(cpus)}, {"node_labels": {"pool": name}}


def anywhere(name, cpus, **spec):
    return name, {"cpu": str(cpus)}, spec


def job_on(paper, name, *nodes, annotations=None, **options):
    job = paper.job(name, pods=len(nodes), **options)
    job["spec"]["template"]["metadata"] = {"annotations": annotations or {}}
    return [paper.pod(f"{name}-{n}", node=node, owner=job, annotations=annotations) for n, node in enumerate(nodes)]


def charged(plan):
    return {step.work.subject[2]: " ".join(step.flavors) for step in plan.steps}


def written(step, version="v1beta2"):
    resource = Resource("kueue.x-k8s.io", version, "workloads", "Workload")
    return manifests.workload(step, resource) | manifests.admission(step, resource, NOW, {})


TAINT = {"key": "spot", "value": "true", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("flavors", "expected"),
    [
        ([anywhere("a", 2), anywhere("b", 2)], "a a b"),
        ([anywhere("all", 0), pool("spot", 9)], "spot spot spot"),
        ([anywhere("all", 0), pool("spot", 1)], "spot spot spot"),
        ([anywhere("a", 1), anywhere("b", 1)], "a b a"),
        ([pool("fixed", 9), pool("spot", 1)], "spot spot spot"),
        ([anywhere("a", 9, nodeTaints=[TAINT]), anywhere("b", 1)], "b b b"),
        ([anywhere("a", 9, nodeTaints=[TAINT | {"effect": "PreferNoSchedule"}]), anywhere("b", 9)], "a a a"),
        ([anywhere("a", 9, nodeTaints=[TAINT], tolerations=[{"operator": "Exists"}]), anywhere("b", 9)], "a a a"),
    ],
)
def test_three_jobs_get_the_first_flavor_with_room(flavors, expected):
    for names in ("xyz", "zyx"):
        paper = with_flavors(*flavors)
        for name in names:
            job_on(paper, name, "spot")
        assert charged(paper.plan()) == dict(zip("xyz", expected.split(), strict=True))


@pytest.mark.parametrize(
    ("toleration", "flavor"),
    [
        (TAINT, "a"),
        ({"key": "spot", "operator": "Exists"}, "a"),
        (TAINT | {"value": "false"}, "b"),
        (TAINT | {"effect": "NoExecute"}, "b"),
        ({"key": "other", "operator": "Exists"}, "b"),
    ],
)
def test_a_tainted_flavor_is_for_work_that_tolerates_it(toleration, flavor):
    paper = with_flavors(anywhere("a", 9, nodeTaints=[TAINT]), anywhere("b", 9))
    paper.pod("p", tolerations=[toleration])
    assert charged(paper.plan()) == {"p": flavor}


@pytest.mark.parametrize("regular", [{}, {"size": "big"}])
@pytest.mark.parametrize(
    ("spot", "expected"),
    [({"nodeTaints": [TAINT]}, "spot regular"), ({"tolerations": [TAINT]}, "spot regular"), ({}, "regular regular")],
)
def test_tainted_nodes_go_to_their_own_flavor_while_that_has_room(regular, spot, expected):
    labels = regular | {"priority": "spot"}
    paper = with_flavors(anywhere("regular", 9, node_labels=regular), anywhere("spot", 1, node_labels=labels, **spot))
    paper.add(make.node("cheap", labels))
    paper.add(make.node("dear", regular))
    for name, node in (("a", "dear"), ("x", "cheap"), ("y", "cheap")):
        paper.pod(name, node=node, tolerations=[TAINT])
    assert charged(paper.plan()) == dict(zip("axy", ["regular", *expected.split()], strict=True))


def test_the_only_flavor_is_taken_despite_its_taint_only_at_the_risk_of_no_return():
    paper = with_flavors(anywhere("a", 9, nodeTaints=[TAINT]))
    job_on(paper, "j", "spot")
    assert "does not tolerate the taint spot of the flavor a (risk no_return)" in verdicts(paper.plan())["j"]
    assert charged(paper.plan(accept_risks=["no_return"])) == {"j": "a"}


def test_work_with_a_choice_leaves_room_for_work_with_none_and_for_what_is_admitted():
    paper = with_flavors(("any", {"cpu": "2"}, {}), pool("spot", 1))
    paper.workload("theirs", holds={"cpu": "1"})
    paper.pod("a-free", node="spot")
    paper.pod("b-bound", node="fixed")
    assert charged(paper.plan()) == {"a-free": "spot", "b-bound": "any"}


@pytest.mark.parametrize(("limit", "third"), [({}, "b"), ({"lendingLimit": "0"}, "a")])
def test_own_quota_comes_before_borrowing_and_that_before_an_overrun(limit, third):
    paper = with_flavors(anywhere("a", 1), anywhere("b", 1), cohortName="c")
    lender = paper.add(make.cluster_queue("lender", {"b": {"cpu": "5"}}, cohortName="c"))
    lender["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0] |= limit
    for name in "xyz":
        paper.pod(name)
    assert charged(paper.plan()) == {"x": "a", "y": "b", "z": third}


def test_every_missing_flavor_is_named_and_no_quota_at_all_is_an_error(paper):
    paper.pod("p")
    groups = [{"x": {"cpu": "1"}, "any": {"cpu": "1"}}, {"y": {GPU: "1"}}]
    paper.cluster_queue["spec"]["resourceGroups"] = [make.resource_group(group) for group in groups]
    assert "ResourceFlavor x, y of ClusterQueue cq do not exist" in verdicts(paper.plan())["p"]
    paper.cluster_queue["spec"]["resourceGroups"] = []
    paper.pod("asks-nothing", requests={})
    assert "has no resourceGroups" in verdicts(paper.plan())["asks-nothing"]


def with_gpu_pools():
    """CPUs and pods are on the flavor `any`, and GPUs on `fixed` and `spot`."""
    paper = with_flavors(pool("fixed", 0), pool("spot", 0))
    groups = [{"any": {"cpu": "99", "pods": "99"}}, {"fixed": {GPU: "8"}, "spot": {GPU: "8"}}]
    paper.cluster_queue["spec"]["resourceGroups"] = [make.resource_group(group) for group in groups]
    return paper


@pytest.mark.parametrize(
    ("pod", "flavors"),
    [
        ({"node": "gone"}, {"cpu": "any", "pods": "any"}),
        ({"node": None, "nodeSelector": {"pool": "spot"}, "requests": {GPU: "1"}}, {"pods": "any", GPU: "spot"}),
    ],
)
def test_a_pod_with_no_known_node_gets_a_flavor_that_it_selects_or_that_is_anywhere(pod, flavors):
    paper = with_gpu_pools()
    paper.pod("a", **pod)
    (workload,) = paper.import_all()
    (assigned,) = workload["status"]["admission"]["podSetAssignments"]
    assert (assigned["flavors"], assigned["resourceUsage"]) == (flavors, dict.fromkeys(flavors, "1"))


@pytest.mark.parametrize(("flavors", "message"), [({}, "fits node gone"), ({GPU: "h100"}, "Correct flavors")])
def test_a_pod_that_no_flavor_fits_needs_one_named_that_the_queue_offers(flavors, message):
    paper = with_gpu_pools()
    paper.pod("a", node="gone", requests={"cpu": "1", GPU: "1"})
    options = replace(paper.options(), flavors=flavors)
    plan = plan_import(paper.snapshot(options), options)
    assert plan.failed
    assert message in verdicts(plan)["a"]


def test_spread_work_is_charged_where_most_of_it_is():
    paper = with_flavors(pool("fixed", 9), pool("spot", 9))
    pods = job_on(paper, "j", "fixed", "spot", "spot", requests={"cpu": "2"})
    error = "spot is charged for 1 of 3 pods of main on fixed, where 2 cpu will look free"
    assert verdicts(paper.plan())["j"].endswith(f"{error}. Skip it with a rule, or add spread to accept_risks.")
    assert error in warned(paper.plan(accept_risks=["spread"]))
    assert paper.quota("cpu", accept_risks=["spread"]) == {("cq", "fixed"): ("0", "0"), ("cq", "spot"): ("0", "6")}

    paper.import_all(accept_risks=["spread"])
    assert verdicts(paper.plan(accept_risks=["spread"])) == {"j": "unchanged"}
    pods[1]["spec"]["nodeName"] = "fixed"
    assert "Drift" in verdicts(paper.plan(accept_risks=["spread"]))["j"]


def test_a_catch_all_without_quota_does_not_hide_the_spread():
    paper = with_flavors(anywhere("all", 0), pool("fixed", 9), pool("spot", 9))
    job_on(paper, "j", "fixed", "spot", "spot")
    assert "add spread to accept_risks" in verdicts(paper.plan())["j"]
    assert charged(paper.plan(accept_risks=["spread"])) == {"j": "spot"}


@pytest.mark.parametrize(
    ("own", "lent", "limit", "expected"),
    [
        (0, {"all": "0", "spot": "1"}, {}, "spot spot spot"),
        (0, {"all": "5", "spot": "1"}, {"lendingLimit": "0"}, "spot spot spot"),
        (1, {"all": "1", "spot": "0"}, {}, "spot all spot"),
    ],
)
def test_an_overrun_does_not_go_to_a_catch_all_without_quota(own, lent, limit, expected):
    paper = with_flavors(anywhere("all", 0), pool("spot", own), cohortName="c")
    lender = paper.add(
        make.cluster_queue("lender", {name: {"cpu": cpus} for name, cpus in lent.items()}, cohortName="c")
    )
    lender["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0] |= limit
    for name in "xyz":
        paper.pod(name, node="spot")
    assert charged(paper.plan()) == dict(zip("xyz", expected.split(), strict=True))


def test_pods_that_move_to_another_flavor_are_drift():
    paper = with_flavors(pool("fixed", 9), pool("spot", 9))
    pods = job_on(paper, "j", "spot", "spot")
    paper.import_all()
    pods[0]["spec"]["nodeName"] = None
    assert verdicts(paper.plan()) == {"j": "unchanged"}
    pods[0]["spec"]["nodeName"] = "fixed"
    ((_, verdict),) = paper.plan().verdicts
    assert verdict.drift
    assert (
        str(verdict.reason) == "Drift: its Workload charges main to the flavor spot, though of its pods 1 on fixed now."
    )


def racks(*levels, others=()):
    """Nodes n0 and n1 are in the rack r0, and n2 in r1."""
    paper = with_flavors(*others, ("tas", {"cpu": "99"}, {"node_labels": {"block": "b0"}, "topologyName": "t"}))
    spec = {"levels": [{"nodeLabel": level} for level in levels or ("block", "rack", HOST)]}
    paper.add({"kind": "Topology", "metadata": {"name": "t"}, "spec": spec})
    for n in range(3):
        paper.add(make.node(f"n{n}", {"block": "b0", "rack": f"r{n // 2}", HOST: f"n{n}"}))
    return paper


def assignment(step, version="v1beta2"):
    return written(step, version)["status"]["admission"]["podSetAssignments"][0].get("topologyAssignment")


@pytest.mark.parametrize(("annotations", "added"), [({}, "true"), (IN_ONE_RACK, None)])
def test_a_plain_pod_is_assigned_to_its_hostname_alone_and_has_an_annotation(annotations, added):
    paper = racks()
    pod = paper.pod("p", node="n1", annotations=annotations)
    (step,) = paper.plan().steps
    assert assignment(step, "v1beta1") == {"levels": [HOST], "domains": [{"values": ["n1"], "count": 1}]}
    paper.import_all()
    assert pod["metadata"]["annotations"].get(UNCONSTRAINED) == added
    assert verdicts(paper.plan()) == {"p": "unchanged"}


@pytest.mark.parametrize(
    ("version", "pod", "job"),
    [
        ("v0.14.7", True, True),
        ("v0.16.3", False, True),
        ("v0.18.0", False, False),
        ("v0.19.2", True, False),
        ("v0.19.4", True, False),
        ("v0.19.5", True, True),
    ],
)
def test_a_hostname_that_is_not_the_nodes_name_is_assigned_only_where_that_evicts_nothing(version, pod, job):
    paper = racks()
    paper.all("Node")[-1]["metadata"]["labels"][HOST] = "host"
    paper.pod("p", node="n2")
    job_on(paper, "j", "n2", annotations=IN_ONE_RACK)
    plan = paper.plan(accept_risks=["topology"], kueue_version=version)
    at_host = {"levels": [HOST], "domains": [{"values": ["host"], "count": 1}]}
    assert [assignment(step, "v1beta1") for step in plan.steps] == [at_host] * job + [at_host if pod else None]
    assert job or "would take the node for lost" in verdicts(plan)["j"]
    in_doubt = paper.plan(accept_risks=["topology"], kueue_version=None)
    assert [assignment(step) for step in in_doubt.steps] == [None]
    assert "would take the node for lost" in verdicts(in_doubt)["j"]


@pytest.mark.parametrize(
    ("version", "assigned"),
    {"0.14.7": 1, "0.14.8": 0, "0.15.2": 1, "0.15.8": 0, "0.16.5": 0, "0.16.6": 1, "0.17.0": 0, "0.17.1": 1}.items(),
)
def test_a_pod_gets_no_annotation_where_kueue_would_go_on_counting_it_without(version, assigned):
    paper = racks()
    paper.pod("p", node="n1")
    (step,) = paper.plan(kueue_version=version).steps
    assert (
        len(step.assigned_pods) == (UNCONSTRAINED in step.patch(step.work.lead)["metadata"]["annotations"]) == assigned
    )


def test_work_is_not_moved_to_where_it_would_need_an_assignment():
    paper = racks()
    paper.add(make.cluster_queue("old", {"any": {"cpu": "9"}}))
    paper.add(make.local_queue(NS, "old", "old"))
    paper.pod("p", node="n1")
    paper.import_all(rules=[{"toLocalQueue": "old"}])
    assert verdicts(paper.plan(move=True))["p"].startswith("skipped: It stays in the queue old. Its admission in main")


def test_a_pod_whose_import_was_cut_gets_its_annotation_from_the_next_run():
    paper = racks()
    paper.pod("p", node="n1")
    paper.import_all(labelled=False)
    (step,) = paper.plan().steps
    assert not step.needs_admission
    assert step.patch(step.work.lead)["metadata"]["annotations"][UNCONSTRAINED] == "true"


def test_a_job_or_group_with_no_annotation_is_charged_quota_only():
    paper = racks(others=[pool("spot", 9)])
    job_on(paper, "j", "n0", "n2")
    paper.pod("g0", {GROUP_NAME: "g"}, node="n0", annotations={GROUP_TOTAL: "1"})
    assert "not all flavors are topology-aware like tas" not in verdicts(paper.plan())["j"]
    paper.get("Job", NS, "j")["spec"]["template"]["spec"]["nodeSelector"] = {"pool": "racks"}
    assert "not all flavors are topology-aware like tas" in verdicts(paper.plan())["j"]
    plan = paper.plan(accept_risks=["no_return"])
    assert [(assignment(step), step.assigned_pods) for step in plan.steps] == [(None, [])] * 2
    assert [list(written(step)["spec"]["podSets"][0]["topologyRequest"]) for step in plan.steps] == [
        ["podIndexLabel"]
    ] * 2
    assert "ns/g, ns/j: it has no topology annotation, so it is charged quota only" in warned(plan)


def test_an_annotated_job_is_assigned_at_its_own_risk_until_that_is_no_longer_true():
    paper = racks("block", "rack", others=[anywhere("all", 9)])
    pods = job_on(paper, "j", "n0", "n1", "n2", annotations=IN_ONE_RACK)
    assert verdicts(paper.plan())["j"].endswith("none is spare. Let it finish, or add topology to accept_risks.")
    (step,) = paper.plan(accept_risks=["topology"]).steps
    roots = [{"individual": {"roots": roots}} for roots in (["b0", "b0"], ["r0", "r1"])]
    assert assignment(step) == {
        "levels": ["block", "rack"],
        "slices": [{"domainCount": 2, "valuesPerLevel": roots, "podCounts": {"individual": [2, 1]}}],
    }
    paper.import_all(accept_risks=["topology"])
    pods[0]["spec"]["nodeName"] = "n1"
    assert verdicts(paper.plan()) == {"j": "unchanged"}
    pods[0]["spec"]["nodeName"] = "n2"
    assert "no longer true (b0/r0 has 1 and not 2, b0/r1 has 2 and not 1)" in verdicts(paper.plan())["j"]


@pytest.mark.parametrize(
    ("annotations", "request_"),
    [
        ({"required-topology": "rack", "group-name": "g"}, {"required": "rack", "podSetGroupName": "g"}),
        ({"preferred-topology": "block"}, {"preferred": "block"}),
        ({"unconstrained-topology": "true", "group-name": "g"}, {"unconstrained": True}),
        (
            {"slice-required-topology": "rack", "slice-size": "1"},
            {"podSetSliceRequiredTopology": "rack", "podSetSliceSize": 1},
        ),
        (
            {"slice-required-topology-constraints": '[{"topology": "rack", "size": 1}]'},
            {"podsetSliceRequiredTopologyConstraints": [{"topology": "rack", "size": 1}]},
        ),
    ],
)
def test_a_template_with_an_annotation_gets_its_request(annotations, request_):
    paper, annotations = racks(), {f"{KUEUE}podset-{key}": value for key, value in annotations.items()}
    job_on(paper, "j", "n0", annotations=annotations)
    paper.pod("p", node="n0", annotations=annotations)
    plan, only_slices = paper.plan(accept_risks=["topology"]), "lice" in "".join(request_)
    *jobs, pod = plan.steps
    ranks = {"podIndexLabel": "batch.kubernetes.io/job-completion-index"}
    assert [written(job)["spec"]["podSets"][0]["topologyRequest"] for job in jobs] == [request_ | ranks] * (
        not only_slices
    )
    assert written(pod)["spec"]["podSets"][0]["topologyRequest"] == request_ | {
        "podIndexLabel": f"{KUEUE}pod-group-pod-index"
    }
    # With an assignment Kueue expects that annotation beside slices, and only a pod can be given it.
    assert (UNCONSTRAINED in pod.patch(pod.work.lead)["metadata"]["annotations"]) == only_slices
    assert ("Kueue 0.20 would stop it" in verdicts(plan)["j"]) == only_slices


def without_level(paper):
    paper.add(make.node("bare", {"block": "b0", HOST: "bare"}))
    paper.pod("w", node="bare")


def without_topology(paper):
    paper.objects.remove(*paper.all("Topology"))
    paper.pod("w", node="n0")


def half_annotated(paper):
    for name, more in (("a", IN_ONE_RACK), ("b", {})):
        paper.pod(name, {GROUP_NAME: "w"}, node="n0", annotations={GROUP_TOTAL: "2", **more})


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (without_level, "Node bare lacks the label rack"),
        (without_topology, "Topology t of the topology-aware flavor tas does not exist"),
        (half_annotated, "Only some pods of its pod set"),
        (lambda p: p.pod("w", node=None, nodeSelector={"block": "b0"}), "a pod is on no node yet"),
        (lambda p: job_on(p, "w", "n0", None, annotations=IN_ONE_RACK), "a pod is on no node yet"),
        (lambda p: job_on(p, "w", "n0", "n1", "spot", annotations=IN_ONE_RACK), "Node spot is not of the"),
        (lambda p: job_on(p, "w", "n0", annotations={UNCONSTRAINED: "yes"}), "could not make a topology request"),
    ],
)
def test_what_cannot_be_counted_once_is_refused(scene, message):
    paper = racks(others=[pool("spot", 9)])
    scene(paper)
    assert message in verdicts(paper.plan(accept_risks=["topology", "spread", "unready"]))["w"]


def test_kueues_own_spelling_of_an_assignment_is_understood():
    values = [{"universal": "b0"}, {"individual": {"prefix": "r", "roots": ["1", "0"], "suffix": "x"}}]
    slices = [{"domainCount": 2, "valuesPerLevel": values, "podCounts": {"universal": 3}}]
    domains = Domains(("block", "rack"), ((("b0", "r0x"), 3), (("b0", "r1x"), 3)))
    assert Domains.decode({"levels": ["block", "rack"], "slices": slices}) == domains
    assert [Domains.decode(domains.encode(version)) for version in ("v1beta1", "v1beta2")] == [domains] * 2


def devices(*requests, **resources):
    """The classes `gpu` and `mig` are mapped. The newer of the two that back nvidia.com/gpu is `gpu`."""
    paper = Paper({"cpu": "99", "gpus": "99", GPU: "99", "example.com/nic": "99"})
    mappings = [
        {"name": "gpus", "deviceClassNames": ["gpu"]},
        {"name": "m", "deviceClassNames": ["mig"], "sources": [1]},
    ]
    paper.configuration["resources"] = {"deviceClassMappings": mappings, **resources}
    spec = {"spec": {"devices": {"requests": list(requests)}}}
    paper.add({"kind": "ResourceClaimTemplate", "metadata": make.metadata(NS, "t"), "spec": spec})
    for name, backs, year in (("gpu", GPU, 2025), ("early", GPU, 2024), ("nic", "example.com/nic", 2025)):
        metadata = {"name": name, "creationTimestamp": f"{year}-01-01T00:00:00Z"}
        paper.add({"kind": "DeviceClass", "metadata": metadata, "spec": {"extendedResourceName": backs}})
    return paper


def exactly(device_class="gpu", **more):
    return {"exactly": {"deviceClassName": device_class, **more}}


CLAIM = {"name": "c", "resourceClaimTemplateName": "t"}


def usage(paper, requests=None, claims=(), **params):
    paper.job("j", pods=2, requests=requests or {})["spec"]["template"]["spec"]["resourceClaims"] = list(claims)
    plan = paper.plan(**params)
    return plan.steps[0].assignments[0].usage if plan.steps else verdicts(plan)["j"]


@pytest.mark.parametrize(
    ("paper", "requests", "claims", "expected"),
    [
        (devices(exactly(count=2), exactly()), {}, [CLAIM], {"gpus": "6"}),
        (devices(exactly()), {}, [CLAIM, CLAIM | {"name": "d"}], {"gpus": "4"}),
        (devices(exactly("unmapped", adminAccess=True, allocationMode="All")), {"cpu": "1"}, [CLAIM], {"cpu": "2"}),
        (devices(exactly()), {GPU: "3"}, [CLAIM], {"gpus": "8"}),
        (devices(), {"example.com/nic": "1"}, [], {"example.com/nic": "2"}),
        (devices(excludeResourcePrefixes=["nvidia", "gpus"]), {GPU: "1"}, [], {"gpus": "2"}),
    ],
)
def test_devices_are_charged_under_their_mapped_name(paper, requests, claims, expected):
    assert usage(paper, requests, claims) == expected


@pytest.mark.parametrize(
    ("request_", "claim", "message"),
    [
        (exactly(), {"name": "c", "resourceClaimName": "shared"}, "name the claim shared"),
        (exactly(), CLAIM | {"resourceClaimTemplateName": "gone"}, "template gone of its resourceClaims does not"),
        (exactly(allocationMode="All"), CLAIM, "has allocationMode All"),
        ({"firstAvailable": [{"deviceClassName": "gpu"}]}, CLAIM, "has firstAvailable"),
        (exactly("nic"), CLAIM, "DeviceClass nic of its resourceClaims is not mapped"),
        (exactly("mig"), CLAIM, "by counters or capacity"),
    ],
)
def test_claims_that_kueue_would_not_admit_are_refused(request_, claim, message):
    assert message in usage(devices(request_), claims=[claim])


@pytest.mark.parametrize(
    ("version", "gates", "expected"),
    [
        ("v0.14.8", {}, {GPU: "2"}),
        ("v0.14.8", {"DynamicResourceAllocation": True}, {GPU: "2", "gpus": "2"}),
        ("v0.18.0", {}, {GPU: "2", "gpus": "2"}),
        ("v0.19.2", {}, {"gpus": "4"}),
        ("v0.19.2", {"KueueDRAIntegration": False}, "the gate KueueDRAIntegration is off"),
        (None, {}, "Set kueue_version"),
    ],
)
def test_devices_cost_what_the_gates_of_that_kueue_say(version, gates, expected):
    paper = devices(exactly())
    paper.configuration["featureGates"] = gates
    found = usage(paper, {GPU: "1"}, [CLAIM], kueue_version=version)
    assert found == expected if isinstance(expected, dict) else expected in found


PROVISIONING = "kueue.x-k8s.io/provisioning-request"


@pytest.mark.parametrize(
    ("controller", "active", "on_flavors", "pod", "ready"),
    [
        ("example.com/x", True, ["fixed"], {}, []),
        ("example.com/x", True, ["spot"], {}, None),
        (PROVISIONING, True, [], {}, ["check"]),
        (PROVISIONING, True, ["fixed"], {}, []),
        (PROVISIONING, False, [], {}, None),
        (PROVISIONING, True, [], {"status": {"phase": "Pending"}}, None),
    ],
)
def test_a_check_is_no_risk_if_it_is_for_another_flavor_or_only_provisions(controller, active, on_flavors, pod, ready):
    strategy = {"admissionChecks": [{"name": "check", "onFlavors": on_flavors}]}
    paper = with_flavors(pool("fixed", 9), pool("spot", 9), admissionChecksStrategy=strategy)
    check = paper.add({"kind": "AdmissionCheck", "metadata": {"name": "check"}, "spec": {"controllerName": controller}})
    set_condition(check, "Active" if active else "Other")
    paper.pod("p", node="spot", **pod)
    plan = paper.plan(accept_risks=["unready"])
    if ready is None:
        assert "add admission_checks to accept_risks" in verdicts(plan)["p"]
        return
    assert [each["name"] for each in written(*plan.steps)["status"].get("admissionChecks", [])] == ready
    paper.import_all(labelled=False)
    assert verdicts(paper.plan()) == {"p": "imported"}


def test_a_job_set_is_ranked_by_job_too_and_only_its_annotated_pod_sets_are_assigned():
    paper = racks()

    def replicated(name, replicas, annotations):
        template = {"metadata": {"annotations": annotations}, "spec": make.pod_spec()}
        return {"name": name, "replicas": replicas, "template": {"spec": {"template": template}}}

    parts = [replicated("driver", 1, {}), replicated("workers", 2, IN_ONE_RACK)]
    status = {"replicatedJobsStatus": [{"name": each["name"], "ready": each["replicas"]} for each in parts]}
    job_set = paper.controller("JobSet", "set", spec={"replicatedJobs": parts}, status=status)
    for name, node, annotations in (
        ("driver", "n2", {}),
        ("workers", "n0", IN_ONE_RACK),
        ("workers", "n1", IN_ONE_RACK),
    ):
        job = paper.job(f"{name}-{node}", owner=job_set)
        labels = {"jobset.sigs.k8s.io/replicatedjob-name": name}
        paper.pod(f"{name}-{node}-0", labels, node=node, owner=job, annotations=annotations)
    (step,) = paper.plan(kinds=["JobSet"], accept_risks=["topology"]).steps
    assert [pod.node for pod in step.assigned_pods] == ["n0", "n1"]
    assert [each.get("topologyRequest") for each in written(step)["spec"]["podSets"]] == [
        {
            "podIndexLabel": "batch.kubernetes.io/job-completion-index",
            "subGroupIndexLabel": "jobset.sigs.k8s.io/job-index",
            "subGroupCount": 1,
        },
        {
            "required": "rack",
            "podIndexLabel": "batch.kubernetes.io/job-completion-index",
            "subGroupIndexLabel": "jobset.sigs.k8s.io/job-index",
            "subGroupCount": 2,
        },
    ]


@pytest.mark.parametrize(
    ("own", "lender", "in_use", "borrows"),
    [
        ({}, {}, 0, True),
        ({"borrowingLimit": "1"}, {}, 0, False),
        ({}, {"lendingLimit": "1"}, 0, False),
        ({}, {}, 4, False),
    ],
)
def test_borrowing_within_the_limits_is_no_overrun(own, lender, in_use, borrows):
    paper = Paper({"cpu": "1"}, cohortName="c")
    other = paper.add(make.cluster_queue("lender", {"any": {"cpu": "5"}}, cohortName="c"))
    for queue, limit in ((paper.cluster_queue, own), (other, lender)):
        queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0] |= limit
    paper.workload("theirs", holds={"cpu": str(in_use)})["status"]["admission"]["clusterQueue"] = "lender"
    paper.pod("big", requests={"cpu": "3"})
    plan = paper.plan()
    [quota] = forecast(paper.snapshot(paper.options()), plan.steps, ())
    assert (remark_on(quota.as_json()), "goes over" in str(plan.warnings)) == (
        ("borrows", False) if borrows else ("over", True)
    )
