"""One mapping, three evaluators: the policy on a real API server, `route_of`, and the import."""

import os
import random
from collections import Counter

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.decision import route_of

from sandbox import objects as make
from tests.support.routing import as_new, dry_run, route, stored_routes
from tests.support.safety import QUEUE, labels
from tests.support.scene import GPU, Scene

SEEDS = range(int(os.environ.get("BATCHOPS_ROUTING_RUNS", "2")))
CLASS = "kueue.x-k8s.io/priority-class"
QUEUES, TEAMS = ("main", "q1", "q2"), ("red", "blue", "green")
NAMES = ("note", "notebook", "train")
BY_OWNER = [
    {"match": {"labels": {"team": ""}, "ownerLabels": {"team": "green"}}, "toLocalQueue": "q2"},
    {"match": {"labels": {"team": "", "tier": "a"}, "ownerLabels": {"team": ""}}, "toLocalQueue": "main"},
]


class Seeded:
    """A mapping, three namespaces, and work for them."""

    def __init__(self, scene, seed):
        self.api, self.name, self.random = scene.api, scene.ns, random.Random(seed)
        self.namespaces = {f"{scene.ns}-{n}": self._labels() for n in range(3)}
        self.api.create({"kind": "PriorityClass", "metadata": {"name": self.name}, "value": 5})
        self.api.create({"kind": "WorkloadPriorityClass", "metadata": {"name": self.name}, "value": 7})
        for namespace, own in self.namespaces.items():
            self.api.create(make.namespace(namespace, own))
            self.api.create_all(make.local_queue(namespace, queue, scene.ns) for queue in QUEUES)
        # With no pods and Jobs among the kinds, a rule can ask for the labels of owners.
        self.kinds = ["PyTorchJob", "TFJob"] if seed % 4 == 3 else ["Pod", "Job", "PyTorchJob", "TFJob"]
        self.options = {
            "namespaces": list(self.namespaces),
            "kinds": self.kinds,
            "rules": [*BY_OWNER, *(self._rule() for _ in range(7))],
            "queue_label": "team",
            "queue_mapping": {"red": "q1", "blue": "q2"},
            "label_selector": self.random.choice(["", "size!=3", "!size", "size<3", "tier notin (b)"]),
        }
        self.work = [self._work(namespace, n) for namespace in self.namespaces for n in range(30)]

    def _labels(self):
        choices = {"team": TEAMS, "tier": ("a", "b", ""), "size": ("1", "2", "3")}
        return {key: self.random.choice(values) for key, values in choices.items() if self.random.random() < 0.4}

    def _rule(self):
        choose, namespace = self.random.choice, self.random.choice(list(self.namespaces))
        conditions = {
            "labels": {"tier": choose(["a", "b", ""])},
            "namespaces": [namespace],
            "namespaceLabels": {"team": choose([*TEAMS, ""])},
            "resources": choose([[GPU], ["memory"], [GPU, "memory"]]),
            "priorityClassName": self.name,
            "ownerKinds": choose([["ReplicaSet", "StatefulSet"], ["Deployment"], ["CronJob"], ["Job", "TFJob"]]),
            "where": choose([f"starts_with(metadata.name, '{choose(NAMES)}')", f"metadata.namespace != '{namespace}'"]),
        }
        if "Pod" not in self.kinds:
            conditions["ownerLabels"] = {"size": choose(["1", ""])}
        match = dict(self.random.sample(sorted(conditions.items()), 2))
        answers = [{"skip": True}, {"toLocalQueue": "q1", "toPriorityClass": self.name}]
        return {"match": match} | choose([*answers, *({"toLocalQueue": queue} for queue in QUEUES)])

    def _template(self, container="main"):
        requests = self.random.choice(
            [{"cpu": "1"}, {GPU: "1"}, {GPU: "0", "memory": "1Gi"}, {GPU: "2", "memory": "1"}]
        )
        spec = make.pod_spec(requests, container, restartPolicy="Never")
        if self.random.random() < 0.3:
            spec["priorityClassName"] = self.name
        if self.random.random() < 0.2:
            spec["initContainers"] = [{"name": "init", "image": "i", "resources": {"limits": {GPU: 1}}}]
        return {"metadata": {"labels": self._labels()}, "spec": spec}

    def _work(self, namespace, number):
        kind, name = self.random.choice(self.kinds), f"{self.random.choice(NAMES)}-{number}"
        metadata = make.metadata(namespace, name, self._labels())
        owner = self.random.choice(
            {"Pod": [None, "Deployment", "StatefulSet"], "Job": [None, "CronJob"]}.get(kind, [None])
        )
        if owner:
            above = self.api.create(make.controller(owner, namespace, name, self._labels()))
            if owner == "Deployment":
                replica_set = make.controller("ReplicaSet", namespace, f"{name}-abc")
                replica_set["metadata"]["ownerReferences"] = make.owned_by(above)
                above = self.api.create(replica_set)
                metadata["labels"]["pod-template-hash"] = "abc"
            metadata["ownerReferences"] = make.owned_by(above)
        if kind == "Pod":
            spec = self._template()["spec"]
        elif kind == "Job":
            spec = {"template": self._template()}
        else:
            field, container = (
                ("pytorchReplicaSpecs", "pytorch") if kind == "PyTorchJob" else ("tfReplicaSpecs", "tensorflow")
            )
            spec = {field: {role: {"template": self._template(container)} for role in ("Worker", "Master")}}
        return as_new(self.api, {"kind": kind, "metadata": metadata, "spec": spec})


def key(namespace, name):
    return f"{namespace}/{name}"


@pytest.mark.parametrize("seed", SEEDS)
def test_the_policy_gives_the_queue_that_an_import_would(cluster, api, ns, seed):
    scene = Scene(cluster, ns)
    seeded = Seeded(scene, seed)
    route(scene, **seeded.options)
    routes, by_policy, by_function = stored_routes(api), {}, {}
    for obj in seeded.work:
        namespace, name = obj["metadata"]["namespace"], obj["metadata"]["name"]
        given = labels(dry_run(api, obj))
        by_policy[key(namespace, name)] = given.get(QUEUE, ""), given.get(CLASS, "")
        decision = route_of(obj, seeded.namespaces[namespace], routes[namespace])
        by_function[key(namespace, name)] = decision.queue, decision.priority_class
    assert by_policy == by_function

    route(scene, **seeded.options, state="absent")
    api.create_all(seeded.work)
    report = scene.succeed(
        **seeded.options, dry_run=True, probe_writes=False, on_error="skip", accept_risks=["unready"]
    )["report"]
    by_import = dict.fromkeys(by_policy, "")
    by_import |= {key(each["namespace"], each["name"]): each.get("queue", "") for each in report["objects"]}
    assert {name: queue for name, (queue, _class) in by_policy.items()} == by_import
    assert len(Counter(by_import.values())) >= 3, "the seed tells too few answers apart"
