"""Service accounts for the import: one that may do anything, and one with the roles of the first release."""

from tests.support.kueue_manager import NAMESPACE
from tests.support.operators import API_VERSIONS

# What examples/rbac gave then. Users still have these roles, so they must go on doing. They cannot create a pod or
# a Job, patch or watch a ClusterQueue, or see mutating webhooks.
_FIRST_RELEASE = [
    ("", "namespaces configmaps", "get"),
    ("", "namespaces nodes limitranges", "list"),
    ("", "pods", "get list patch watch"),
    ("apps", "deployments replicasets statefulsets", "list"),
    ("batch", "cronjobs", "get list"),
    ("batch", "jobs", "get list patch watch"),
    ("kubeflow.org", "pytorchjobs tfjobs", "get list patch watch"),
    ("scheduling.k8s.io", "priorityclasses", "list"),
    ("node.k8s.io", "runtimeclasses", "list"),
    ("kueue.x-k8s.io", "admissionchecks clusterqueues cohorts resourceflavors workloadpriorityclasses", "list"),
    ("kueue.x-k8s.io", "localqueues", "get list patch watch"),
    ("kueue.x-k8s.io", "workloads", "create delete get list patch watch"),
    ("kueue.x-k8s.io", "workloads/status", "patch"),
    ("admissionregistration.k8s.io", "validatingwebhookconfigurations", "get list patch"),
]
_OTHER_KINDS = [
    (group, "*", "get list patch watch") for group in {each.split("/")[0] for each in API_VERSIONS.values()}
]
ACCOUNTS = {"admin": [("*", "*", "*")], "first-rbac": _FIRST_RELEASE}


def new_token(cluster, account, *, other_kinds=False):
    """With `other_kinds`, it may also import the operators' kinds, though not create them."""
    granted = [*ACCOUNTS[account], *(_OTHER_KINDS if other_kinds else [])]
    account += "-kinds" * other_kinds
    rules = [
        {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
        for group, resources, verbs in granted
    ]
    metadata = {"name": f"test-{account}"}
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", **metadata},
        "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": account}],
    }
    cluster.api.apply({"kind": "ClusterRole", "metadata": metadata, "rules": rules}, "test")
    cluster.api.apply({"kind": "ClusterRoleBinding", "metadata": metadata, **binding}, "test")
    return cluster.service_account_token(NAMESPACE, account)


def reader(cluster, ns, *, queues=False):
    """The kubeconfig of an account that may list what is in one namespace and, with `queues`, what is in none."""
    name = f"{ns}-reader{'-of-queues' * queues}"
    grants = [("Role", ns, ["*"])]
    if queues:
        kinds = "admissionchecks clusterqueues cohorts resourceflavors workloadpriorityclasses priorityclasses nodes"
        grants.append(("ClusterRole", None, kinds.split()))
    for kind, namespace, resources in grants:
        metadata = {"name": name, "namespace": namespace}
        rules = [{"apiGroups": ["*"], "resources": resources, "verbs": ["list"]}]
        binding = {
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": ns, "name": name}],
        }
        cluster.api.apply({"kind": kind, "metadata": metadata, "rules": rules}, "test")
        cluster.api.apply({"kind": f"{kind}Binding", "metadata": metadata, **binding}, "test")
    return cluster.write_kubeconfig(name, cluster.service_account_token(ns, name))
