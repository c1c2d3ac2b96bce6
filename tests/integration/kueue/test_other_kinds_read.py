"""What an import of the operators' kinds asks of the API server, and does where it is refused."""

import yaml

from sandbox.commands import ROOT
from sandbox.proxy import refusal
from tests.support.operators import API_VERSIONS, Operator, conditions, manifest
from tests.support.scene import outcomes, warnings

ALL = {"kinds": ["all"], "kueue_version": "v0.19.2", "accept_risks": ["resize"]}
# One of each kind, but of a LeaderWorkerSet its six pods.
UNITS = len(API_VERSIONS) + 5


def start(scene, kind, name):
    return Operator(scene.api).start(manifest(kind, scene.ns, name))


def test_reads_do_not_grow_with_the_jobs(scene):
    reads = []
    for count in (1, 3):
        for kind in API_VERSIONS:
            for n in range(count):
                start(scene, kind, f"{kind.lower()}-{count}-{n}")
        mark = scene.cluster.audit_mark()
        assert scene.succeed(**ALL)["summary"]["imported"] == count * UNITS
        reads.append([each for each in scene.cluster.requests_since(mark) if each["verb"] in ("get", "list")])
    few, many = ([each["requestURI"] for each in events if "queues" not in each["requestURI"]] for events in reads)
    assert len(many) <= len(few), sorted(set(many) - set(few))


def test_a_kind_that_may_not_be_listed_is_a_warning_unless_it_is_named(scene, proxy):
    start(scene, "JobSet", "set")
    scene.succeed(**ALL)
    for kind in ("RayJob", "PaddleJob"):
        start(scene, kind, kind.lower())
    hidden = ("/jobsets", "/rayclusters")
    proxy.intercept = lambda call: refusal(403) if any(each in call.path for each in hidden) else call.forward()
    through = {"kubeconfig": str(proxy.kubeconfig)}

    result = scene.succeed(**ALL, **through)
    assert {name for name, outcome in outcomes(result).items() if outcome == "imported"} == {"paddlejob"}
    assert "JobSets were left out. Could not list jobsets" in warnings(result)
    assert "RayJobs were left out. Their RayClusters may not be listed" in warnings(result)
    scene.assert_settled(**through)
    assert set(scene.workloads()) == {"set", "paddlejob"}
    scene.refuse("Could not list jobsets", kinds=["all", "JobSet"], **through)
    scene.refuse("Could not list rayclusters", kinds=["RayJob"], **through)


def test_a_run_that_names_no_kind_sweeps_a_finished_job(scene):
    job = start(scene, "JobSet", "set")
    scene.succeed(kinds=["JobSet"])
    scene.api.patch(job, {"status": conditions("Completed")}, "status")
    assert len(scene.succeed()["report"]["deleted_workloads"]["swept"]) == 1
    assert scene.workloads() == {}


def test_the_example_roles_cover_every_kind(scene, run_module, kueue_configuration):
    scene.defaults |= kueue_configuration
    api, name = scene.api, f"{scene.ns}-examples"
    files = (yaml.safe_load_all((ROOT / "examples/rbac" / each).read_text()) for each in ("plan.yml", "apply.yml"))
    rules = [rule for file in files for each in file for rule in each.get("rules", [])]
    api.create({"kind": "ClusterRole", "metadata": {"name": name}, "rules": rules})
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name}
    subjects = [{"kind": "ServiceAccount", "namespace": scene.ns, "name": name}]
    api.create({"kind": "ClusterRoleBinding", "metadata": {"name": name}, "roleRef": role, "subjects": subjects})
    for kind in API_VERSIONS:
        start(scene, kind, kind.lower())
    token = scene.cluster.service_account_token(scene.ns, name)
    account = {"kubeconfig": str(scene.cluster.write_kubeconfig(name, token))}

    budgets = run_module("pdb", namespaces=[scene.ns], kinds=["all"], **account)
    assert (budgets["failed"], "left out" in warnings(budgets)) == (False, False)
    assert scene.succeed(**ALL, **account)["summary"]["imported"] == UNITS
    assert scene.succeed(state="absent", **account)["summary"]["removed"] == UNITS
