"""The permissions that the modules' notes list are enough."""

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.integration.gang.scene import FINISHED, counts, training_job, volcano_pod, workload

KUBEFLOW = ["pytorchjobs", "tfjobs", "mpijobs", "xgboostjobs", "paddlejobs", "jaxjobs"]
OURS = [("scheduling.volcano.sh", ["podgroups"]), ("policy", ["poddisruptionbudgets"])]
OWNERS = [("kubeflow.org", KUBEFLOW), ("apps", ["replicasets"]), ("", ["pods"])]
MODULES = ("podgroup", "pdb", "volcano_podgroups")


def grant(api, ns, name, *grants):
    rules = [{"apiGroups": [group], "resources": kinds, "verbs": verbs} for verbs, on in grants for group, kinds in on]
    api.create({"kind": "Role", "metadata": make.metadata(ns, name), "rules": rules})
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name}
    subjects = [{"kind": "ServiceAccount", "namespace": ns, "name": "gang"}]
    api.create({"kind": "RoleBinding", "metadata": make.metadata(ns, name), "roleRef": role, "subjects": subjects})
    verbs, [(group, kinds), *_] = grants[0]
    asked = {"namespace": ns, "verb": verbs[0], "group": group, "resource": kinds[0]}
    review = {"spec": {"user": f"system:serviceaccount:{ns}:gang", "resourceAttributes": asked}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: api.request("POST", path, review)["status"]["allowed"], "the grant to take effect")


def test_a_namespaced_role_can_plan_and_then_apply(api, cluster, ns, run_module):
    job, owner = api.create_all([training_job(ns), workload(ns, "web")])
    api.create(volcano_pod(ns, "web-0", owner))
    kubeconfig = cluster.write_kubeconfig(ns, cluster.service_account_token(ns, "gang"))

    def run(module, **args):
        return run_module(module, kubeconfig=str(kubeconfig), namespaces=[ns], **args)

    grant(api, ns, "plan", (["list"], OURS + OWNERS))
    planned = [counts(run(module, check=True)) for module in MODULES]
    assert planned == [{"created": 1}, {"created": 1}, {"created": 1, "updated": 1}]
    assert "Grant this permission" in run("pdb")["msg"]

    grant(api, ns, "apply", (["create", "get", "patch", "delete"], OURS), (["get"], OWNERS), (["patch"], OWNERS[-1:]))
    assert [counts(run(module)) for module in MODULES] == planned
    api.patch(job, FINISHED, "status")
    assert counts(run("pdb")) == {"deleted": 1}
