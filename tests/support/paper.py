"""A cluster on paper: plain objects in, the import's plans out, with no server."""

import itertools
import json
from dataclasses import replace
from datetime import UTC, datetime

from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.owners import Owner, Owners, Ref
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.registry import CONTROLLERS, QUEUEABLE, kind_for
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.resources import Resource
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.devices import Devices, backing_classes
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.local_queues import LocalQueue
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.settings import parse_settings
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.topology import levels_of
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.input import options as input_options
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.ancestry import traced
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.members import read_member
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.operated import Context
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.snapshot import Catalog, snapshot_of
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.sources import (
    is_marked_by_import,
    read_source,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.workloads import read_workload
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.charging.forecast import forecast
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.importing import plan_import
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.recovery import plan_recovery
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.undo import plan_undo
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.writes import manifests

from sandbox import objects as make
from tests.support.scene import ROOMY

NS, NOW = "ns", "2026-01-01T00:00:00Z"
_WORKLOADS = Resource("kueue.x-k8s.io", "v1beta2", "workloads", "Workload")
_RUNTIMES = [
    Resource("trainer.kubeflow.org", "v1alpha1", f"{kind.lower()}s", kind, namespaced=kind == "TrainingRuntime")
    for kind in ("TrainingRuntime", "ClusterTrainingRuntime")
]
_API_VERSIONS = {kind.name: kind.resource.api_version for kind in reversed(QUEUEABLE)} | {"CronJob": "batch/v1"}
_PARAMS = input_options.with_defaults({"rules": [{"toLocalQueue": "main"}], "kueue_version": "v0.19.2"})


class Paper:
    """It starts with the LocalQueue `main` in the namespace `ns`, the ClusterQueue `cq` and the flavor `any`."""

    def __init__(self, quota=ROOMY, **cluster_queue):
        self.objects, self._uids = [], itertools.count(1)
        self.namespaces = {NS: {"kubernetes.io/metadata.name": NS}}
        self.configuration = {
            "integrations": {"frameworks": sorted({kind.framework for kind in (*QUEUEABLE, *CONTROLLERS)})}
        }
        self.add(make.flavor("any"))
        self.cluster_queue = self.add(make.cluster_queue("cq", {"any": quota}, **cluster_queue))
        self.queue = self.add(make.local_queue(NS, "main", "cq"))

    def add(self, obj):
        stamps = {"uid": f"uid-{next(self._uids)}", "resourceVersion": "1", "generation": 1, "creationTimestamp": NOW}
        stored = {"apiVersion": _API_VERSIONS.get(obj["kind"], "apps/v1"), **obj, "status": obj.get("status") or {}}
        self.objects.append(stored | {"metadata": stamps | obj["metadata"]})
        return self.objects[-1]

    create = add

    def delete(self, obj):
        """As for one with a finalizer."""
        obj["metadata"]["deletionTimestamp"] = NOW

    def get(self, kind, _, name):
        return next((obj for obj in self.all(kind) if obj["metadata"]["name"] == name), None)

    def pod(self, name, labels=None, **options):
        return self.add(make.pod(NS, name, labels, **options))

    def job(self, name, labels=None, owner=None, **options):
        return self.owned(make.job(NS, name, labels, **options), owner)

    def controller(self, kind, name, labels=None, owner=None, **more):
        return self.owned({"kind": kind, "metadata": make.metadata(NS, name, labels), **more}, owner)

    def owned(self, obj, owner):
        return self.add(
            obj | {"metadata": obj["metadata"] | {"ownerReferences": make.owned_by(owner) if owner else []}}
        )

    def priority(self, name, value):
        self.add({"kind": "WorkloadPriorityClass", "metadata": {"name": name}, "value": value})
        return {"kueue.x-k8s.io/priority-class": name}

    def workload(self, name, owner=None, queue="main", priority=0, holds=None, cluster_queue="cq"):
        """Someone else's. It is pending, unless it `holds` some resources."""
        spec = {"queueName": queue, "priority": priority, "podSets": [{"template": {"spec": make.pod_spec()}}]}
        assignment = {"flavors": dict.fromkeys(holds or {}, "any"), "resourceUsage": holds}
        admitted = {
            "admission": {"clusterQueue": cluster_queue, "podSetAssignments": [assignment]},
            "conditions": [{"type": "Admitted", "status": "True"}],
        }
        workload = {"kind": "Workload", "metadata": make.metadata(NS, name), "spec": spec}
        return self.owned(workload | {"status": admitted if holds else None}, owner)

    def all(self, kind):
        return [obj for obj in self.objects if obj["kind"] == kind]

    def snapshot(self, options):
        def by_name(kind):
            return {obj["metadata"]["name"]: obj for obj in self.all(kind)}

        owning = {ref["kind"] for obj in self.all("Workload") for ref in obj["metadata"].get("ownerReferences", [])}
        read = [kind for kind in QUEUEABLE if kind.imported_by_default or kind in options.kinds or kind.name in owning]
        listed = [kind for kind in QUEUEABLE if any(kind.name in (each.name, *each.passes_labels_to) for each in read)]
        kinds = ((kind_for(obj["apiVersion"], obj["kind"], QUEUEABLE), obj) for obj in self.objects)
        others = [
            (kind.resource, obj) for kind in options.kinds if kind not in QUEUEABLE for obj in self.all(kind.name)
        ]
        others += [(resource, obj) for resource in _RUNTIMES for obj in self.all(resource.kind)]
        controllers = ((kind_for(obj["apiVersion"], obj["kind"], CONTROLLERS), obj) for obj in self.objects)
        sources = [
            read_source(k, obj, options)
            for k, obj in controllers
            if k and "spec" in obj and (options.reads_controllers or is_marked_by_import(obj))
        ]
        settings = replace(parse_settings(json.dumps(self.configuration), "kueue"), version=options.kueue_version)
        context = Context(
            {
                (resource, obj["metadata"].get("namespace", ""), obj["metadata"]["name"]): obj
                for resource, obj in others
            },
            options.kueue_release,
            options.kueue_version,
        )
        members = [read_member(kind, obj, options, context) for kind, obj in kinds if kind and kind in listed]
        workloads, queues = map(read_workload, self.all("Workload")), map(LocalQueue, self.all("LocalQueue"))
        owners = {o["metadata"]["uid"]: Owner(Ref.above(o), o["metadata"].get("labels", {})) for o in self.objects}
        catalog = Catalog(
            cluster_queues=by_name("ClusterQueue"),
            flavors=by_name("ResourceFlavor"),
            cohorts=by_name("Cohort"),
            admission_checks=by_name("AdmissionCheck"),
            priority_classes=by_name("PriorityClass"),
            workload_priority_classes=by_name("WorkloadPriorityClass"),
            node_labels={name: node["metadata"]["labels"] for name, node in by_name("Node").items()},
            topologies={name: levels_of(obj) for name, obj in by_name("Topology").items()},
            devices=Devices(
                {
                    (NS, n): t["spec"]["spec"]["devices"]["requests"]
                    for n, t in by_name("ResourceClaimTemplate").items()
                },
                backing_classes(self.all("DeviceClass")),
            ),
            limit_ranges={NS: self.all("LimitRange")},
        )
        snapshot = snapshot_of(datetime(2026, 1, 1, tzinfo=UTC), self.namespaces, members, [*workloads], [*queues])
        works = traced(snapshot.works, Owners(owners))
        return replace(
            snapshot,
            sources={each.work.lead.uid: each for each in sources},
            works=works,
            owners=Owners(owners),
            catalog=catalog,
            settings=settings,
        )

    def options(self, **params):
        return input_options.import_options(_PARAMS | params)

    def plan(self, **params):
        options = self.options(**params)
        return (plan_undo if params.get("state") == "absent" else plan_import)(self.snapshot(options), options)

    def recovery(self, **params):
        return plan_recovery(self.snapshot(self.options(**params)), self.plan(**params).kept)

    def quota(self, resource, **params):
        """Before and after, for each ClusterQueue and flavor."""
        rows = (row.as_json() for row in forecast(self.snapshot(self.options(**params)), self.plan(**params).steps, []))
        return {(r["cluster_queue"], r["flavor"]): (r["before"], r["after"]) for r in rows if r["resource"] == resource}

    def import_all(self, *, labelled=True, **params):
        """Write down what the plan would write. Returns the Workloads."""
        workloads, by_uid = [], {obj["metadata"]["uid"]: obj["metadata"] for obj in self.objects}
        for step in self.plan(**params).steps:
            workload = manifests.workload(step, _WORKLOADS)
            workload["spec"]["priority"] = step.priority.value
            workloads.append(self.add(workload | {"status": manifests.admission(step, _WORKLOADS, NOW, {})["status"]}))
            for member in step.work.members if labelled else ():
                for section, values in step.patch(member)["metadata"].items():
                    by_uid[member.uid][section] = by_uid[member.uid].get(section, {}) | values
        return workloads


def verdicts(plan):
    """By name: `outcome: reason`, or only the outcome."""
    taken = {step.work.subject[2]: plan.outcome for step in plan.steps}
    return taken | {work.subject[2]: f"{v.outcome}: {v.reason or ''}".removesuffix(": ") for work, v in plan.verdicts}


def warned(plan):
    return "\n".join(plan.warnings)


def set_condition(obj, name, reason="Test"):
    obj["status"].setdefault("conditions", []).append(
        {"type": name, "status": "True", "reason": reason, "lastTransitionTime": NOW}
    )
