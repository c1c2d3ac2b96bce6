"""What examples/rbac gave the import in the first release. Users still have these roles, so they must go on doing.

They cannot create a pod or a Job, patch or watch a ClusterQueue, or see mutating webhooks.
"""

from tests.support.kueue_manager import NAMESPACE

_NAME = "first-release"
_GRANTS = [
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


def first_rbac_token(cluster):
    rules = [
        {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
        for group, resources, verbs in _GRANTS
    ]
    cluster.api.apply({"kind": "ClusterRole", "metadata": {"name": _NAME}, "rules": rules}, "test")
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": _NAME},
        "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": _NAME}],
    }
    cluster.api.apply({"kind": "ClusterRoleBinding", "metadata": {"name": _NAME}, **binding}, "test")
    return cluster.service_account_token(NAMESPACE, _NAME)
