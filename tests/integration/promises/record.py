"""Records what this checkout offers and stores, at a release: python -m tests.integration.promises.record <folder>"""

import json
import os
import re
import signal
import sys
import tempfile
import time
from pathlib import Path

import yaml

from sandbox import objects as make
from sandbox.cluster import Cluster
from sandbox.commands import ROOT
from sandbox.proxy import Proxy
from tests.integration.gang import scene as gang
from tests.integration.promises import surface
from tests.integration.promises.replay import RECORDED, kubeconfig_for
from tests.support.kueue_stand_in import queue_label_webhook
from tests.support.module_process import ModuleProcess
from tests.support.scene import GROUP_NAME, GROUP_TOTAL, ROOMY
from tests.support.stand_in.manager import stand_in_kueue

IMPORT = {"rules": [{"toLocalQueue": "main"}], "add_labels": {"team": "a"}, "dry_run": False}


class Recording:
    def __init__(self, cluster, ns):
        self.cluster, self.ns, self.document = cluster, ns, {"objects": []}
        cluster.api.create(make.namespace(ns))

    def create(self, obj):
        created = self.cluster.api.create(obj)
        self.document["objects"].append({"uid": created["metadata"]["uid"], "object": obj})
        return created

    def run(self, name, module, /, **args):
        writes = self.document.setdefault(name, [])

        def note(call):
            reply = call.forward()
            if call.is_write and reply.status < 300 and _can_be_sent_again(call):
                uid = json.loads(reply.body)["metadata"]["uid"] if call.method == "POST" else None
                writes.append({"method": call.method, "path": call.path, "body": _timeless(call.body), "uid": uid})
            return reply

        with Proxy(self.cluster) as proxy:
            proxy.intercept = note
            result = ModuleProcess(module, {"kubeconfig": str(proxy.kubeconfig), "workers": 1, **args}).result()
        assert not result["failed"], result["msg"]

    def as_json(self):
        return json.loads(json.dumps(self.document).replace(self.ns, RECORDED))


def _can_be_sent_again(call):
    """The server orders field owners by the time of their writes, and a replay has no Kueue that answers."""
    return not re.search("/metadata/managedFields|sentinel|webhookconfigurations", call.path + call.body.decode())


def _timeless(body):
    """Without resource versions, and so long ago that its run counts as dead."""
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z", "2020-01-01T00:00:00Z", body.decode())
    return json.loads(text, object_hook=lambda part: {key: part[key] for key in part if key != "resourceVersion"})


def record_import(cluster, ns="for-kueue"):
    recording, api = Recording(cluster, ns), cluster.api
    in_group = {"labels": {GROUP_NAME: "group"}, "annotations": {GROUP_TOTAL: "2"}}
    for obj in (
        *(make.flavor(ns), make.cluster_queue(ns, {ns: ROOMY}), make.local_queue(ns, "main", ns)),
        *(make.pod(ns, "single"), make.pod(ns, "group-0", **in_group), make.pod(ns, "group-1", **in_group)),
        *(make.job(ns, "job"), make.training_job("PyTorchJob", ns, "torch", {"Master": 1, "Worker": 1})),
    ):
        recording.create(obj)
    time.sleep(6)  # a newer queue is given time to meet a Kueue manager
    recording.run("import", "kueue_import", namespaces=[ns], **IMPORT)
    recording.run("undo", "kueue_import", namespaces=[ns], state="absent", dry_run=False)

    def kill_at_first_write(call):
        reply = call.forward()
        if call.is_write:
            os.kill(process.pid, signal.SIGKILL)
        return reply

    with queue_label_webhook(cluster, api.get("Pod", ns, "single")) as webhook, Proxy(cluster) as proxy:
        proxy.intercept = kill_at_first_write
        args = {"kubeconfig": str(proxy.kubeconfig), "namespaces": [ns], "webhook_exemption": True, **IMPORT}
        process = ModuleProcess("kueue_import", args)
        process.result()
        recording.document["exemption"] = api.fresh(webhook)["webhooks"][0]["matchConditions"]
    return recording.as_json()


def record_topology_and_future_work(cluster, ns="for-topology"):
    recording, host = Recording(cluster, ns), "kubernetes.io/hostname"
    for obj in (
        {"kind": "Topology", "metadata": {"name": ns}, "spec": {"levels": [{"nodeLabel": host}]}},
        *(make.node(ns, {ns: "a", host: ns}), make.flavor(ns, {ns: "a"}, topologyName=ns)),
        *(make.cluster_queue(ns, {ns: ROOMY}), make.local_queue(ns, "main", ns)),
        *(make.pod(ns, "single", node=ns), make.controller("CronJob", ns, "nightly")),
    ):
        recording.create(obj)
    time.sleep(6)
    recording.run("import", "kueue_import", namespaces=[ns], future_work=True, **IMPORT)
    return recording.as_json()


def record_routing(cluster, ns="for-routing"):
    """The last object is created once the routes are in force."""
    recording = Recording(cluster, ns)
    for obj in (
        make.flavor(ns),
        make.cluster_queue(ns, {ns: ROOMY}),
        make.local_queue(ns, "main", ns),
        make.pod(ns, "late"),
    ):
        recording.create(obj)
    time.sleep(6)
    recording.run("route", "kueue_routing", namespaces=[ns], mode="route", rules=IMPORT["rules"], catch_up=True)
    recording.create(make.job(ns, "routed"))
    recording.run("backout", "kueue_backout", namespaces=[ns], dry_run=False)
    return recording.as_json()


def record_leaving(cluster, ns="for-leaving"):
    """A back-out marks each pod of a group before it lets any go."""
    recording = Recording(cluster, ns)
    in_group = {"labels": {GROUP_NAME: "group"}, "annotations": {GROUP_TOTAL: "2"}}
    for obj in (
        *(make.flavor(ns), make.cluster_queue(ns, {ns: ROOMY}), make.local_queue(ns, "main", ns)),
        *(make.pod(ns, "group-0", **in_group), make.pod(ns, "group-1", **in_group)),
    ):
        recording.create(obj)
    time.sleep(6)
    recording.run("import", "kueue_import", namespaces=[ns], **IMPORT)
    recording.run("backout", "kueue_backout", namespaces=[ns], dry_run=False)
    return recording.as_json()


def record_proposal(cluster, ns="for-proposal"):
    """The cluster must have no queues or nodes yet."""
    recording = Recording(cluster, ns)
    allocatable = {"cpu": "32", "memory": "128Gi", "nvidia.com/gpu": "8"}
    recording.create(make.node(ns, {"nvidia.com/gpu.product": "a100"}) | {"status": {"allocatable": allocatable}})
    recording.create(make.pod(ns, "train", node=ns, requests={"cpu": "1", "nvidia.com/gpu": "2"}))
    survey = ModuleProcess("kueue_survey_info", {"kubeconfig": str(cluster.kubeconfig), "namespaces": [ns]}).result()
    for proposed in filter(None, yaml.safe_load_all(survey["proposal"]["queues.yml"])):
        recording.create(proposed)
    return recording.as_json()


def record_move(kueue, ns="for-moving"):
    kueue.run()
    recording = Recording(kueue.cluster, ns)
    recording.create(make.flavor(ns))
    for queue in ("main", "other"):
        recording.create(make.cluster_queue(f"{ns}-{queue}", {ns: ROOMY}))
        recording.create(make.local_queue(ns, queue, f"{ns}-{queue}"))
    recording.create(make.pod(ns, "single"))
    kueue.catch_up()
    options = {"namespaces": [ns], "webhook_exemption": True, **IMPORT}
    recording.run("import", "kueue_import", **options)
    recording.run("move", "kueue_import", move=True, **options | {"rules": [{"toLocalQueue": "other"}]})
    return recording.as_json()


def record_controllers(kueue, ns="for-controllers"):
    """They have no pods, whose names a replay could not foresee."""
    kueue.run_with_controllers()
    recording = Recording(kueue.cluster, ns)
    for obj in (
        *(make.flavor(ns), make.cluster_queue(ns, {ns: ROOMY}), make.local_queue(ns, "main", ns)),
        *(make.controller("Deployment", ns, "web", replicas=0), make.controller("StatefulSet", ns, "db", replicas=0)),
    ):
        recording.create(obj)
    kueue.catch_up()
    recording.run("import", "kueue_import", namespaces=[ns], future_work=True, **IMPORT)
    return recording.as_json()


def record_gangs(cluster, ns="for-gangs"):
    recording = Recording(cluster, ns)
    recording.create(gang.training_job(ns, replicas={"Master": 1, "Worker": 1}))
    recording.create(gang.volcano_pod(ns, "server", recording.create(gang.workload(ns, "web")), node=None, status=None))
    for module in ("podgroup", "pdb", "volcano_podgroups"):
        recording.run("writes", module, namespaces=[ns])
    return recording.as_json()


def record_restart(cluster, ns="for-volcano"):
    recording = Recording(cluster, ns)
    spec = {"maxRetry": 9, "tasks": [{"name": "main", "replicas": 1, "template": {"spec": make.pod_spec()}}]}
    job = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": make.metadata(ns, "train")}
    recording.create(job | {"spec": spec, "status": {"state": {"phase": "Running"}}})
    recording.run("writes", "volcano_job", namespace=ns, name="train", state="restarted", token="a", wait=False)
    return recording.as_json()


def _lines(value):
    """JSON with one entry a line, so that a reader can find it."""
    if isinstance(value, list):
        return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]"
    parts = (f"{json.dumps(k)}: {_lines(v) if isinstance(v, list) else json.dumps(v)}" for k, v in value.items())
    return "{\n" + ",\n".join(parts) + "\n}"


def main(folder):
    manifests = (m for path in sorted(ROOT.glob("examples/rbac/*.yml")) for m in yaml.safe_load_all(path.read_text()))
    rules = [rule for manifest in manifests for rule in manifest.get("rules", [])]
    with tempfile.TemporaryDirectory() as scratch, Cluster(Path(scratch)) as cluster:
        reported = surface.reported(ROOT, cluster.api, "rollout", kubeconfig_for(cluster, rules), Path(scratch))
        recorded = {
            "rbac": rules,
            "documented": dict(sorted(surface.documented(ROOT).items())),
            "reported": dict(sorted(reported.items())),
            "import": record_import(cluster),
            "topology_and_future_work": record_topology_and_future_work(cluster),
            "routing": record_routing(cluster),
            "leaving": record_leaving(cluster),
            "gangs": record_gangs(cluster),
            "restart": record_restart(cluster),
        }
    with tempfile.TemporaryDirectory() as scratch, Cluster(Path(scratch)) as cluster:
        recorded["proposal"] = record_proposal(cluster)
    with tempfile.TemporaryDirectory() as scratch, stand_in_kueue(Path(scratch)) as kueue:
        recorded["move"] = record_move(kueue)
        recorded["controllers"] = record_controllers(kueue)
    for name, content in recorded.items():
        (folder / f"{name}.json").write_text(_lines(content) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
