"""One of the two namespaces."""

import subprocess

from sandbox.binaries import binary
from sandbox.commands import sealed_environment
from tests.support.safety import conditions, labels
from tests.support.twins.journal import uid

# On every pod, with the name of its owner.
OWNER = "app"


def is_ready(pod):
    return "Ready" in conditions(pod) and "deletionTimestamp" not in pod["metadata"]


class Twin:
    def __init__(self, site, ns):
        self.cluster, self.api, self.ns = site.cluster, site.api, ns
        # By owner, the labels that an import has asked to have in Git.
        self.lines_for_git = {}

    def get(self, owner):
        return self.api.get(owner.kind, self.ns, owner.name)

    def pods(self, owner):
        return self.api.items("Pod", self.ns, f"{OWNER}={owner.name}")

    def workloads(self):
        """Those that hold quota or wait for it."""
        return [each for each in self.api.items("Workload", self.ns) if "Finished" not in conditions(each)]

    def covered(self, owner):
        """Each Workload of the owner, with the pods that run on it."""
        top, pods, found = self.get(owner), self.pods(owner), []
        for workload in self.workloads():
            refs = owner_uids(workload)
            if mine := [pod for pod in pods if refs & {uid(pod), top and uid(top), *owner_uids(pod)}]:
                found.append((workload, mine))
        return sorted(found, key=lambda each: each[1][0]["metadata"]["name"])

    def kubectl(self, *arguments):
        command = [binary("kubectl"), f"--cache-dir={self.cluster.folder}/kubectl", "-n", self.ns, *arguments]
        done = subprocess.run(command, env=sealed_environment(self.cluster.kubeconfig), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def owner_name(pod):
    return labels(pod).get(OWNER)


def owner_uids(obj):
    return {ref["uid"] for ref in obj["metadata"].get("ownerReferences", [])}
