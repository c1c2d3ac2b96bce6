import pytest
import yaml

from sandbox.commands import ROOT
from sandbox.processes import wait_for
from tests.integration.volcano.listener import Listener
from tests.unit.volcano import builders as build


@pytest.fixture
def identity(cluster, ns, proxy):
    token = cluster.service_account_token(ns, "operator")
    return {"kubeconfig": str(cluster.write_kubeconfig(ns, token, proxy.url)), "namespace": ns}


@pytest.fixture
def grant(api, ns):
    """Give the identity an example's ClusterRole, in this namespace alone."""

    def grant(example):
        documents = yaml.safe_load_all((ROOT / "examples" / example).read_text())
        role = next(document for document in documents if document["kind"] == "ClusterRole")
        metadata = {"namespace": ns, "name": role["metadata"]["name"]}
        api.create({"kind": "Role", "metadata": metadata, "rules": role["rules"]})
        subjects = [{"kind": "ServiceAccount", "namespace": ns, "name": "operator"}]
        reference = {"kind": "Role", "name": metadata["name"]}
        api.create({"kind": "RoleBinding", "metadata": metadata, "subjects": subjects, "roleRef": reference})
        wanted = {"namespace": ns, "group": "bus.volcano.sh", "resource": "commands"}
        [verb, *_] = next(rule["verbs"] for rule in role["rules"] if "commands" in rule["resources"])
        spec = {"user": f"system:serviceaccount:{ns}:operator", "resourceAttributes": wanted | {"verb": verb}}
        path = api.path("SubjectAccessReview")
        wait_for(lambda: api.request("POST", path, {"spec": spec})["status"]["allowed"], "the binding")

    return grant


def test_the_modules_with_the_example_roles(api, scene, identity, grant, run_module):
    job, restart = scene.job(), {"name": "train", "state": "restarted", "token": "a", "wait_timeout": 0, **identity}
    grant("rbac/plan.yml")
    assert run_module("volcano_job", check=True, **restart)["changed"]
    assert run_module("volcano_job_info", **identity)["jobs"][0]["phase"] == "Running"
    assert "cannot patch" in run_module("volcano_job", **restart)["msg"]
    grant("rbac/apply.yml")
    assert run_module("volcano_job", **restart)["msg"].endswith("was withdrawn.")
    assert "annotations" not in api.fresh(job)["metadata"]


def test_the_event_source_with_its_example_role(api, scene, proxy, identity, grant):
    job = scene.job()
    grant("volcano/event-source-rbac.yml")
    with Listener(**identity) as listener:
        wait_for(lambda: len(proxy.watches) == 4, "the watches")
        api.create(build.command(job, "AbortJob"))
        assert listener.until("CommandIssued")[0]["action"] == "AbortJob"
