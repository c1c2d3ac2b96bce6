"""One real etcd and API server. There is no kubelet: a pod runs because its status says so."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

import urllib3

from . import crds
from .api import Api, Json, RefusedError
from .binaries import binary
from .pki import write_certificate
from .processes import Server, free_port, wait_for

# All three may do anything. They differ so that the audit log can tell them apart.
ADMIN, CONTROLLERS, PRODUCT = "admin", "controllers", "batchops"

_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    # Logged before the request is served, so the log is whole by the time that the client has its reply.
    "omitStages": ["ResponseStarted", "ResponseComplete"],
    "rules": [{"level": "None", "users": [ADMIN, CONTROLLERS, "system:apiserver"]}, {"level": "Metadata"}],
}


class Cluster:
    """Use it as a context manager. `kubeconfig` is for the product, and `api` for whoever sets the scene."""

    def __init__(
        self,
        folder: Path,
        name: str = "sandbox",
        *,
        kueue: str | None = "v1beta2",
        other_crds: bool = True,
        quick: bool = False,
        audit: bool = True,
        mutating_policies: bool = True,
        admission_plugins: Iterable[str] = (),
    ) -> None:
        self.folder, self.name, self.kueue = folder.absolute(), name, kueue
        self._other_crds, self._quick, self._audit = other_crds, quick, audit
        self._admission_flags = [f"--enable-admission-plugins={name}" for name in admission_plugins]
        self._mutating_policies = mutating_policies
        self.port, self._etcd_port = free_port(), free_port()
        self.server = f"https://127.0.0.1:{self.port}"
        self.ca_file, self.key_file = write_certificate(self.folder)
        self.tokens = {user: secrets.token_hex(16) for user in (ADMIN, CONTROLLERS, PRODUCT)}
        self.api = Api(self.server, self.ca_file, self.tokens[ADMIN])
        self.kubeconfig = self.write_kubeconfig("kubeconfig", self.tokens[PRODUCT])
        self._servers: dict[str, Server] = {}

    def __enter__(self) -> Self:
        try:
            self._start_etcd()
            self._start_api_server()
            self.install_crds(crds.definitions(self.kueue, others=self._other_crds, quick=self._quick))
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.stop()

    def stop(self) -> None:
        for server in reversed(self._servers.values()):
            server.stop()

    def stop_and_keep_data(self) -> Path:
        """Returns etcd's folder. A cluster that is started with a copy of it has the same objects."""
        self._servers["kube-apiserver"].stop()
        self._servers["etcd"].process.terminate()
        self._servers["etcd"].process.wait()
        return self.folder / "etcd"

    def restart_api_server(self) -> None:
        self._servers["kube-apiserver"].stop()
        self._start_api_server()

    def start_controller_manager(self, *controllers: str) -> Server:
        """Run these of Kubernetes' own controllers, such as "garbagecollector", "disruption" or "job"."""
        return self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.write_kubeconfig('controllers.kubeconfig', self.tokens[CONTROLLERS])}",
            f"--controllers={','.join(controllers)}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
            name=f"controllers-{'-'.join(controllers)}",
        )

    def start_scheduler(self) -> Server:
        """The pods that it places stay pending until someone says that they run."""
        kubeconfig = self.write_kubeconfig("scheduler.kubeconfig", self.tokens[CONTROLLERS])
        return self._start("kube-scheduler", f"--kubeconfig={kubeconfig}", "--leader-elect=false", "--secure-port=0")

    def install_crds(self, definitions: Iterable[Json]) -> None:
        for crd in self.api.create_all(definitions):
            is_served, what = partial(self._serves, crd["spec"]), f"the CRD {crd['metadata']['name']}"
            try:
                wait_for(is_served, what, 15)
            except TimeoutError:
                # A busy server can fail to publish one of several new CRDs. A write makes it look at that one again.
                self.api.patch(crd, {"metadata": {"annotations": {"example.com/touched": "true"}}})
                wait_for(is_served, what)

    def write_kubeconfig(self, file_name: str, token: str, server: str | None = None) -> Path:
        cluster = {"server": server or self.server, "certificate-authority": str(self.ca_file)}
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.name,
            "contexts": [{"name": self.name, "context": {"cluster": self.name, "user": self.name}}],
            "clusters": [{"name": self.name, "cluster": cluster}],
            "users": [{"name": self.name, "user": {"token": token}}],
        }
        path = self.folder / file_name
        path.touch(mode=0o600)
        path.write_text(json.dumps(document, indent=2))
        return path

    def service_account_token(self, namespace: str, name: str) -> str:
        """A token for an identity that has only what RBAC grants it. The account is made if need be."""
        self.api.apply({"kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": name}}, "sandbox")
        issued = self.api.request("POST", f"{self.api.path('ServiceAccount', namespace, name)}/token", {"spec": {}})
        return str(issued["status"]["token"])

    def audit_mark(self) -> int:
        return (self.folder / "audit.log").stat().st_size

    def requests_since(self, mark: int) -> list[Json]:
        """The server's own record of the requests since `audit_mark`, but for the admin's and the controllers'."""
        with (self.folder / "audit.log").open("rb") as log:
            log.seek(mark)
            return [json.loads(line) for line in log if line.endswith(b"\n")]

    def writes_since(self, mark: int) -> list[str]:
        """Those requests that could change something, as "verb URI"."""
        return [
            f"{event['verb']} {event['requestURI']}"
            for event in self.requests_since(mark)
            if event["verb"] not in ("get", "list", "watch")
            and "dryRun=" not in event["requestURI"]
            and "/selfsubject" not in event["requestURI"]
        ]

    def _start(self, program: str, *arguments: str, name: str = "") -> Server:
        name = name or program
        self._servers[name] = Server([binary(program), *arguments], self.folder / f"{name}.log")
        return self._servers[name]

    def _start_etcd(self) -> None:
        clients, peers = f"http://127.0.0.1:{self._etcd_port}", f"http://127.0.0.1:{free_port()}"
        self._start(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--unsafe-no-fsync",
            "--quota-backend-bytes=8000000000",
        )

    def _start_api_server(self) -> None:
        tokens, policy = self.folder / "tokens.csv", self.folder / "audit-policy.json"
        tokens.write_text("".join(f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items()))
        policy.write_text(json.dumps(_AUDIT_POLICY))
        audit = [
            f"--audit-policy-file={policy}",
            f"--audit-log-path={self.folder}/audit.log",
            "--audit-log-maxsize=4000",
        ]
        mutates = json.dumps(self._mutating_policies)
        server = self._start(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.ca_file}",
            f"--tls-private-key-file={self.key_file}",
            f"--client-ca-file={self.ca_file}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self.key_file}",
            f"--service-account-signing-key-file={self.key_file}",
            f"--service-account-issuer={self.server}",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--feature-gates=DRAExtendedResource=true,MutatingAdmissionPolicy={mutates}",
            "--runtime-config=resource.k8s.io/v1beta2=true",  # which Kueue 0.14 reads
            f"--runtime-config=admissionregistration.k8s.io/v1beta1={mutates}",
            # No controller makes service accounts or untaints nodes here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *self._admission_flags,
            *(audit if self._audit else []),
        )

        def ready() -> bool:
            server.require_alive()
            return self._answers("/readyz")

        wait_for(ready, "the API server", 120)

    def _serves(self, crd_spec: Json) -> bool:
        """A new kind reaches the list of groups, each version's list of kinds and its own path in any order."""
        group, plural = crd_spec["group"], crd_spec["names"]["plural"]
        served = {f"{group}/{version['name']}" for version in crd_spec["versions"] if version["served"]}
        stored = next(version["name"] for version in crd_spec["versions"] if version["storage"])
        try:
            groups = self.api.request("GET", "/apis")["groups"]
            listings = [self.api.request("GET", f"/apis/{api_version}")["resources"] for api_version in served]
        except RefusedError:
            return False
        return (
            served <= {version["groupVersion"] for each in groups for version in each["versions"]}
            and all(any(entry["name"] == plural for entry in listing) for listing in listings)
            and self._answers(f"/apis/{group}/{stored}/{plural}")
        )

    def _answers(self, path: str) -> bool:
        try:
            self.api.request("GET", path)
        except (RefusedError, urllib3.exceptions.HTTPError):
            return False
        return True
