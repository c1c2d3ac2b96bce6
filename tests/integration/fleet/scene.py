"""Work for each role to find, and inventories that lead to it."""

import json

from sandbox import objects as make

ASKS_FOR = {
    "kueue_import": lambda ns: {
        "kueue_import_namespaces": [ns],
        "kueue_import_rules": [{"toLocalQueue": "main"}],
        "kueue_import_kinds": ["Pod"],
        "kueue_import_label_selector": "queued",
        "kueue_import_dry_run": False,
    },
    "gang": lambda ns: {"gang_namespaces": [ns]},
    "volcano_podgroups": lambda ns: {"volcano_podgroups_namespaces": [ns]},
    "volcano_jobs": lambda ns: {
        "volcano_jobs_list": [{"namespace": ns, "name": "batch", "state": "suspended", "wait": False}]
    },
}


def asking_for(ns, *roles):
    return {name: value for role in roles for name, value in ASKS_FOR[role](ns).items()}


def seed(api, ns):
    """Two pods to import, a training job, a pod for Volcano, and a Volcano Job."""
    api.apply(make.namespace(ns), "tests")
    api.apply({"kind": "Queue", "metadata": {"name": "default"}, "spec": {"weight": 1}}, "tests")
    task = {"name": "main", "replicas": 1, "template": {"spec": make.pod_spec()}}
    api.create_all(
        [
            make.node(ns),
            make.flavor(ns),
            make.cluster_queue(ns, {ns: {"cpu": "8"}}),
            make.local_queue(ns, "main", ns),
            *(make.pod(ns, f"trainer-{n}", {"queued": "yes"}, node=ns) for n in range(2)),
            make.training_job("PyTorchJob", ns, "resnet", {"Master": 1, "Worker": 1}),
            make.pod(ns, "server", node=None, status=None, schedulerName="volcano"),
            {
                "apiVersion": "batch.volcano.sh/v1alpha1",
                "kind": "Job",
                "metadata": make.metadata(ns, "batch"),
                "spec": {"tasks": [task]},
                "status": {"state": {"phase": "Running"}},
            },
        ]
    )


def write_inventory(folder, hosts, variables):
    path = folder / "hosts.yml"
    path.write_text(json.dumps({"clusters": {"hosts": hosts, "vars": variables}}, default=str))
    return path


def imported(api, ns):
    return len(api.items("Pod", ns, "kueue.x-k8s.io/queue-name=main"))
