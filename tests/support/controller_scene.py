"""A scene with Deployments and StatefulSets that Kubernetes' own controllers run."""

import json
import subprocess

from sandbox import objects as make
from sandbox.binaries import binary
from sandbox.processes import wait_for
from tests.support.kueue_scene import KueueScene
from tests.support.stand_in.manager import StandInManager


class ControllerScene(KueueScene):
    @property
    def is_real(self):
        return not isinstance(self.kueue, StandInManager)

    def controller(self, kind, name, **spec):
        created = self.api.create(make.controller(kind, self.ns, name, replicas=2, **spec))
        for pod in self.settled_pods(created):
            self.note(pod)
        return self.api.fresh(created)

    def settled_pods(self, controller):
        """Once Kubernetes has acted on the present spec, and every pod is new enough and ready."""

        def settled():
            obj = self.api.fresh(controller)
            status, wanted = obj["status"], obj["spec"]["replicas"]
            counts = [status.get(field) for field in ("replicas", "updatedReplicas", "readyReplicas")]
            pods = self.api.items("Pod", self.ns, f"app={obj['metadata']['name']}")
            seen = status.get("observedGeneration") == obj["metadata"]["generation"]
            return seen and [*counts, len(pods)] == [wanted] * 4 and pods

        return wait_for(settled, f"the pods of {controller['metadata']['name']}")

    def replace_a_pod(self, controller):
        before = self.settled_pods(controller)
        self.excuse(before[0])
        self.api.delete(before[0])
        known = {pod["metadata"]["uid"] for pod in before}

        def newcomer():
            return next((pod for pod in self.settled_pods(controller) if pod["metadata"]["uid"] not in known), None)

        return self.note(wait_for(newcomer, "a new pod"))

    def roll_to(self, controller, image):
        for pod in self.settled_pods(controller):
            self.excuse(pod)
        self.api.patch(
            controller, [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}]
        )
        for pod in self.settled_pods(controller):
            self.note(pod)

    def assert_undisturbed(self, *controllers):
        for controller in controllers:
            self.settled_pods(controller)
        assert self.stopped() == []
        assert len(self.api.items("ReplicaSet", self.ns)) == sum(each["kind"] == "Deployment" for each in controllers)

    def roll_back(self, controller):
        """With kubectl, to the revision before. The test is to excuse the pods."""
        kubeconfig, metadata = self.cluster.kubeconfig, controller["metadata"]
        command = ["rollout", "undo", f"{controller['kind']}/{metadata['name']}", f"--namespace={self.ns}"]
        subprocess.run(
            [binary("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={self.cluster.folder}", *command],
            check=True,
        )

    def kueues_marks(self):
        """The names of all the objects that have a label, an annotation or a gate of Kueue's, or our record."""
        kinds = ("Pod", "Deployment", "ReplicaSet", "StatefulSet", "ControllerRevision", "Workload")
        found = []
        for obj in (obj for kind in kinds for obj in self.api.items(kind, self.ns)):
            text = json.dumps(obj | {"metadata": obj["metadata"] | {"managedFields": None}})
            if "kueue.x-k8s.io" in text or "batchops.io/future-work" in text:
                found.append(f"{obj['kind']} {obj['metadata']['name']}")
        return found
