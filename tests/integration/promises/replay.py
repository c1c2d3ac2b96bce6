"""Sending the recorded writes of a release again, to bring a namespace to where that release left it."""

import hashlib
import json
import re
from pathlib import Path

RELEASES = ("1.0.0", "1.1.0", "1.2.0")
# The namespace of a recording, which also names its cluster-wide objects.
RECORDED = "as-recorded"


def load(release, name):
    return json.loads((Path(__file__).with_name(release) / f"{name}.json").read_text())


def kubeconfig_for(cluster, rules):
    """Of an account that has these rules and no others."""
    metadata = {"name": "of-the-release"}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", **metadata}
    account = {"kind": "ServiceAccount", "namespace": "default", **metadata}
    cluster.api.apply({"kind": "ClusterRole", "metadata": metadata, "rules": rules}, "test")
    cluster.api.apply(
        {"kind": "ClusterRoleBinding", "metadata": metadata, "roleRef": role, "subjects": [account]}, "test"
    )
    return cluster.write_kubeconfig(metadata["name"], cluster.service_account_token("default", metadata["name"]))


class Replay:
    """The server gives out new UIDs, so they and the names made of them are replaced as it goes."""

    def __init__(self, api, ns, objects):
        self._api, self._new = api, {RECORDED: ns}
        self.create(objects)

    def create(self, objects):
        for entry in objects:
            created = self._api.create(self._translated(entry["object"]))
            self._new[entry["uid"]] = uid = created["metadata"]["uid"]
            self._new[_workload_name(created, entry["uid"])] = _workload_name(created, uid)

    def send(self, writes):
        for recorded in writes:
            write = self._translated(recorded)
            if isinstance(write["body"], list):
                content_type = "application/json-patch+json"
            elif write["method"] == "PATCH":
                content_type = f"application/{'apply-patch+yaml' if 'force=' in write['path'] else 'merge-patch+json'}"
            else:
                content_type = "application/json"
            reply = self._api.request(write["method"], write["path"], write["body"], content_type)
            if recorded["uid"]:
                self._new[recorded["uid"]] = reply["metadata"]["uid"]

    def _translated(self, value):
        return json.loads(re.sub("|".join(self._new), lambda found: self._new[found[0]], json.dumps(value)))


def _workload_name(owner, uid):
    """As Kueue names it."""
    kind, group, name = owner["kind"], owner["apiVersion"].rpartition("/")[0], owner["metadata"]["name"]
    digest = hashlib.sha1("\n".join((kind, group, name, uid)).encode()).hexdigest()
    return f"{kind.lower()}-{name}-{digest[:5]}"
