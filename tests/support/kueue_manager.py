"""A Kueue manager beside a sandbox: installed as Kueue is, and open to being slowed, frozen and restarted.

real_kueue.py and stand_in/manager.py each say which program it is. Both are processes that reach the API server
through a proxy, so the same lag and the same signals apply to both.
"""

import json
import signal
import uuid
from abc import ABC, abstractmethod
from contextlib import contextmanager, suppress

import urllib3

from sandbox import objects as make
from sandbox.cluster import CONTROLLERS, Cluster
from sandbox.processes import Server, free_port, wait_for
from sandbox.proxy import Proxy
from tests.support.kubelet import Kubelet
from tests.support.kueue_stand_in import hook
from tests.support.lag import Lag
from tests.support.operators import API_VERSIONS, JOB_KINDS
from tests.support.safety import QUEUE, conditions

NAMESPACE = "kueue-system"
ROLLING = ("deployment", "statefulset")
_PING_NAMESPACE = "ping"


class Manager(ABC):
    # The integrations that are on unless a test names others, and the kinds whose integrations it may name too.
    frameworks = ("batch/job", "pod", "kubeflow.org/pytorchjob", "kubeflow.org/tfjob")
    operated = tuple(JOB_KINDS)

    @classmethod
    @contextmanager
    def on_new_cluster(cls, folder, api_version="v1beta2", version="v0.19.2", **cluster_options):
        """With Kubernetes' own Job controller and garbage collector, and a pretend kubelet. Call `run` next."""
        with (
            Cluster(folder, kueue=api_version, **cluster_options) as cluster,
            Kubelet(cluster.api) as kubelet,
            Proxy(cluster, CONTROLLERS) as proxy,
        ):
            manager = cls(cluster, kubelet, proxy, version)
            cluster.start_controller_manager("job", "garbagecollector")
            try:
                yield manager
            finally:
                manager.stop()

    def __init__(self, cluster, kubelet, proxy, version):
        self.cluster, self.kubelet, self.version = cluster, kubelet, version
        self._api, self._proxy, self._lag = cluster.api, proxy, Lag()
        self._server = self._settings = self._controllers = None
        self._port, self._health_port = free_port(), free_port()
        self._hook_urls = []
        self._configuration_file = cluster.folder / "kueue.json"
        proxy.hold_back = self._lag.hold_back
        self._install()

    @abstractmethod
    def program(self):
        """The command, which is given `--config`, and its environment, which is given KUBECONFIG."""

    def run(self, frameworks=None, **settings):
        """Have it running with these settings and no lag, restarting it if need be."""
        self.thaw()
        self.lag()
        settings = {"integrations": {"frameworks": list(frameworks or self.frameworks)}, **settings}
        if settings == self._settings and self._server:
            return
        self._settings, text = settings, json.dumps(self._configuration(settings))
        self._configuration_file.write_text(text)
        metadata = make.metadata(NAMESPACE, "kueue-manager-config")
        self._api.apply(
            {"kind": "ConfigMap", "metadata": metadata, "data": {"controller_manager_config.yaml": text}}, "test"
        )
        self.restart()
        self.catch_up()

    def run_with_all_kinds(self, *others):
        more = (f"{API_VERSIONS[kind].partition('/')[0]}/{kind.lower()}" for kind in self.operated)
        self.run([*self.frameworks, *more, *others])

    def run_with_controllers(self, **settings):
        """With the integrations for Deployments and StatefulSets, and Kubernetes' own controllers for them."""
        self._controllers = self._controllers or self.cluster.start_controller_manager(*ROLLING, "replicaset")
        self.run([*self.frameworks, *ROLLING], **settings)

    def lag(self, **seconds):
        """Make its watches late, as in `lag(Pod=5, Workload=1)`. Kinds that are left out are on time."""
        self._lag.set(seconds)

    def freeze(self):
        """Its webhooks stop answering too."""
        self._lag.pause()
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)
        self._lag.resume()

    def stop(self):
        server, self._server = self._server, None
        if server:
            server.stop()
        self._lag.resume()
        self._proxy.cut_watches()

    def restart(self):
        """Returns when its webhooks answer again."""
        self.stop()
        command, environment = self.program()
        self._server = Server(
            [*command, f"--config={self._configuration_file}"],
            self.cluster.folder / "kueue.log",
            environment | {"KUBECONFIG": str(self._proxy.kubeconfig)},
        )
        wait_for(self._is_ready, "Kueue", 120)

    @contextmanager
    def intercepted(self, intercept):
        """Its own requests meet `intercept` meanwhile."""
        usual, self._proxy.intercept = self._proxy.intercept, intercept
        try:
            yield
        finally:
            self._proxy.intercept = usual

    def catch_up(self):
        """Until it has acted on all that has happened. It is then neither frozen nor late."""
        self.thaw()
        self._lag.run_out()
        # The second is for what the first set off: a preemption is an eviction, and only then a deletion.
        self.ping()
        self.ping()

    def ping(self):
        """New work is started only when each cache, each controller and the scheduler has got as far as it."""
        api, name = self._api, f"ping-{uuid.uuid4().hex[:8]}"
        frameworks = self._settings["integrations"]["frameworks"]
        watched = [] if "managedJobsNamespaceSelector" in self._settings else frameworks
        work = [_ping_workload(name)]
        if "pod" in watched:
            work.append(make.pod(_PING_NAMESPACE, name, {QUEUE: name}, node=None, status=None))
        if "batch/job" in watched:
            # Nobody runs it, so it costs no pods.
            work.append(
                make.job(_PING_NAMESPACE, name, {QUEUE: name}, managedBy="example.com/nobody") | {"status": None}
            )
        queues, work = api.create_all(_ping_queues(name, cpus="9")), api.create_all(work)
        for obj in work:
            wait_for(lambda obj=obj: _is_started(api.fresh(obj)), f"Kueue to start a new {obj['kind']}")
        for obj in (*work, *reversed(queues)):
            api.delete(obj)

    def _ping_with_waiting_work(self):
        """Work that did not fit gets its next turn only after all that was due for one earlier."""
        api, name = self._api, f"ping-{uuid.uuid4().hex[:8]}"
        queues, workload = api.create_all(_ping_queues(name, cpus="0")), api.create(_ping_workload(name))
        wait_for(lambda: "insufficient" in str(api.fresh(workload).get("status")), "Kueue to find no quota")
        api.patch(queues[0], {"spec": _ping_queues(name, cpus="9")[0]["spec"]})
        wait_for(lambda: _is_started(api.fresh(workload)), "Kueue to start waiting work")
        for obj in (workload, *reversed(queues)):
            api.delete(obj)

    def _signal(self, number):
        if server := self._server:
            server.process.send_signal(number)

    def _is_ready(self):
        self._server.require_alive()
        with (
            suppress(urllib3.exceptions.HTTPError),
            urllib3.PoolManager(ca_certs=str(self.cluster.ca_file), retries=False) as pool,
        ):
            ready = pool.request("GET", f"http://127.0.0.1:{self._health_port}/readyz").status == 200
            # Kueue v0.14 says so before it has registered all its webhooks.
            return ready and all(pool.request("GET", url).status != 404 for url in self._hook_urls)

    def _configuration(self, settings):
        if self.cluster.kueue == "v1beta1" and (wait := settings.get("waitForPodsReady")):
            settings = settings | {"waitForPodsReady": {"enable": True, "blockAdmission": False} | wait}
        return {
            "apiVersion": f"config.kueue.x-k8s.io/{self.cluster.kueue}",
            "kind": "Configuration",
            "health": {"healthProbeBindAddress": f"127.0.0.1:{self._health_port}"},
            "metrics": {"bindAddress": "0"},
            "webhook": {"host": "127.0.0.1", "port": self._port, "certDir": str(self.cluster.folder)},
            "leaderElection": {"leaderElect": False},
            "internalCertManagement": {"enable": False},
            "featureGates": {"VisibilityOnDemand": False}
            | ({"SparkApplicationIntegration": True} if "SparkApplication" in self.operated else {}),
            "clientConnection": {"qps": 300, "burst": 500},
            "controller": {"groupKindConcurrency": {"Job.batch": 5, "Pod": 5, "Workload.kueue.x-k8s.io": 10}},
            **settings,
        }

    def _install(self):
        api, labels = self._api, {"control-plane": "controller-manager"}
        api.create_all([make.namespace(NAMESPACE), make.namespace(_PING_NAMESPACE), make.flavor(_PING_NAMESPACE)])
        container = {"name": "manager", "image": f"registry.k8s.io/kueue/kueue:{self.version}"}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
        api.create(
            {
                "kind": "Deployment",
                "metadata": make.metadata(NAMESPACE, "kueue-controller-manager", labels),
                "spec": {"selector": {"matchLabels": labels}, "template": template},
            }
        )
        hooked = [(group, "v1", kind) for group, _, kind in (each.rpartition("/") for each in self.frameworks)]
        hooked += [(*API_VERSIONS[kind].split("/"), kind.lower()) for kind in (*self.operated, "LeaderWorkerSet")]
        hooked += [("apps", "v1", kind) for kind in ROLLING]
        hooked += [("kueue.x-k8s.io", self.cluster.kueue, kind) for kind in ("workload", "clusterqueue")]
        for action, kind in (("mutate", "Mutating"), ("validate", "Validating")):
            hooks = [self._hook(action, *each) for each in hooked]
            self._hook_urls += [each["clientConfig"]["url"] for each in hooks]
            metadata = {"name": f"kueue-{kind.lower()}-webhook-configuration"}
            api.create({"kind": f"{kind}WebhookConfiguration", "metadata": metadata, "webhooks": hooks})

    def _hook(self, action, group, version, kind):
        url = f"https://127.0.0.1:{self._port}/{action}-{group.replace('.', '-')}-{version}-{kind}"
        once = action == "mutate" and kind not in (*ROLLING, "leaderworkerset")
        operations = ["CREATE"] if once else ["CREATE", "UPDATE"]
        plural = "workloads workloads/status" if (action, kind) == ("validate", "workload") else f"{kind}s"
        return hook(f"{action[0]}{kind}.kb.io", url, self.cluster.ca_file, group, plural, operations)


def _ping_queues(name, cpus):
    return [make.cluster_queue(name, {_PING_NAMESPACE: {"cpu": cpus}}), make.local_queue(_PING_NAMESPACE, name, name)]


def _ping_workload(name):
    spec = {"queueName": name, "podSets": [{"name": "main", "count": 1, "template": {"spec": make.pod_spec()}}]}
    return {"kind": "Workload", "metadata": make.metadata(_PING_NAMESPACE, name), "spec": spec}


def _is_started(obj):
    if obj["kind"] == "Workload":
        return "Admitted" in conditions(obj)
    return not (obj["spec"].get("schedulingGates") or obj["spec"].get("suspend"))
