"""Two twins with the same owners, and the judge of each step that they take."""

from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime

from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.by_design import STOPS

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support.informer import TROUBLE
from tests.support.kueue_scene import KueueScene
from tests.support.safety import QUEUE, SENTINEL, conditions, is_admitted, labels
from tests.support.scene import GROUP_NAME, ROOMY
from tests.support.twins.journal import uid
from tests.support.twins.owners import PodGroup
from tests.support.twins.site import POOL, TOPOLOGY
from tests.support.twins.twin import Twin, is_ready, owner_name

PATIENCE_SECONDS = 60


class Pair:
    """Use it as a context manager. `options` are those of every import."""

    def __init__(self, site, owners, *, on_topology=False, **options):
        self.site, self.api, self.owners = site, site.api, list(owners)
        self.scene = KueueScene(site.kueue)
        self.scene.defaults |= {"kinds": ["all"]}
        self.options, self.queue, self._flavor = options, "main", self.scene.ns
        self.control = Twin(site, self.api.create(make.namespace(f"{self.scene.ns}-control"))["metadata"]["name"])
        self.migrated = Twin(site, self.scene.ns)
        self.twins = (self.control, self.migrated)
        self._accounted_for, self._excused, self._steps = set(), set(), []
        if on_topology:
            self._flavor = f"{self.scene.ns}-hosts"
            self.api.create(make.flavor(self._flavor, POOL, topologyName=TOPOLOGY))
            self.set_quota(ROOMY)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """The next pair shares the cluster, and would be slowed by what is left."""
        kinds = dict.fromkeys([*(owner.kind for owner in self.owners), "Job", "Pod", "Workload", "LocalQueue"])
        for twin in self.twins:
            for kind in kinds:
                self.api.request("DELETE", self.api.path(kind, twin.ns), {"propagationPolicy": "Background"})
        self.api.delete(self.scene.cluster_queue)

    def set_quota(self, quota):
        groups = [make.resource_group({self._flavor: quota})]
        self.api.patch(self.scene.cluster_queue, {"spec": {"resourceGroups": groups}})
        self.site.kueue.ping()

    def of(self, *classes):
        """The owners of just these classes."""
        return [owner for owner in self.owners if type(owner) in classes]

    def ask_for(self, pods):
        """The present step is meant to end these pods."""
        self._accounted_for |= set(map(uid, pods))

    def excuse(self, code, owner):
        """Kueue stops this owner's pods by design at the present step. They must still come back."""
        _require_listed(code)
        self._excused.add(owner.name)

    def has_unqueued_replacement(self, workload):
        """Kueue then sees the group only by chance, so it may count it as unready, and may not act on an eviction."""
        members = self.api.items("Pod", self.migrated.ns, f"{GROUP_NAME}={workload['metadata']['name']},!{QUEUE}")
        is_plain = any(owner_name(pod) == owner.name for pod in members for owner in self.of(PodGroup))
        if is_plain:
            _require_listed("group_replacement")
        return is_plain

    def await_end_of(self, pods):
        """Until a pod of a group has ended, Kueue deletes its replacement as one too many."""

        def have_ended():
            listed = (pod for twin in self.twins for pod in self.site.journal.pods(twin.ns))
            return set(map(uid, pods)).isdisjoint(uid(pod) for pod in listed if pod["status"]["phase"] == "Running")

        wait_for(have_ended, f"the end of {[pod['metadata']['name'] for pod in pods]}", PATIENCE_SECONDS)

    @contextmanager
    def step(self, name):
        """What is done within it is judged at its end. A failure names the steps so far."""
        self._steps.append(name)
        print(f"{datetime.now(UTC):%H:%M:%S.%f} {self.scene.ns}: {name}")
        try:
            yield
            self._judge()
        except (AssertionError, TimeoutError, *TROUBLE) as error:
            print(f"It failed: {error}")
            raise AssertionError(f"At {name}: {error}\nThe steps: {'; '.join(self._steps)}") from error

    def _judge(self):
        fault = _lasting(lambda: self._unrest(self.control))
        assert not fault, f"in the control, {fault}"
        self.site.journal.catch_up()
        fault = _lasting(self._trouble)
        if not (fault or self._unasked()):
            # Kueue may not yet have acted on the step, or on the pods that it made.
            self.site.kueue.ping()
            fault = _lasting(self._trouble)
        self.site.journal.catch_up()
        if fault := self._unasked() or fault:
            raise AssertionError(fault)
        usual, ours = (_images(self.site.journal.pods(twin.ns)) for twin in self.twins)
        assert ours == usual, f"these images run: {ours}, and in the control {usual}"
        self._accounted_for |= {each for twin in self.twins for each in self.site.journal.deleted_pods(twin.ns)}
        self._excused.clear()

    def _trouble(self):
        """What is still worth waiting for. Nothing is, once a pod is lost."""
        return not self._unasked() and (self._unrest(self.migrated) or self._at_risk())

    def _unrest(self, twin):
        """Why the twin has not come to rest with all its pods ready, if it has not."""
        if fault := self._miscount(self.site.journal.pods(twin.ns)):
            return fault
        if restless := next((owner for owner in self.owners if not owner.is_at_rest(twin)), None):
            return f"{restless.name} has not come to rest: {twin.get(restless).get('status')}"
        # The watch may have been behind the owners.
        return self._miscount(self.api.items("Pod", twin.ns))

    def _miscount(self, pods):
        for owner in self.owners:
            own = [pod for pod in pods if owner_name(pod) == owner.name]
            if len(own) != owner.wanted() or not all(map(is_ready, own)):
                return f"{owner.name} should have {owner.wanted()} ready pods, and has {list(map(_state, own))}"
        return None

    def _at_risk(self):
        """A Workload that counts as unready is evicted when Kueue's timeout passes, which no test waits for."""
        for workload in self.migrated.workloads():
            is_sound = is_admitted(workload) and "PodsReady" in conditions(workload)
            if not (is_sound or self.has_unqueued_replacement(workload)):
                said = [
                    f"{c['type']}={c['status']} ({c['message']})"
                    for c in workload.get("status", {}).get("conditions", [])
                ]
                return f"all pods are ready, but the Workload {workload['metadata']['name']} says {said}"
        return None

    def _unasked(self):
        """An owner may lose the pods that the step names, and beyond those as many as it loses in the control."""
        usual, ours = map(self._lost, self.twins)
        for name, lost in ours.items():
            if len(lost) > len(usual[name]) and name not in self._excused:
                return f"{name} lost {lost} that the step did not name, and in the control {usual[name]}"
        return None

    def _lost(self, twin):
        by_owner = defaultdict(list)
        for key, pod in self.site.journal.deleted_pods(twin.ns).items():
            if key not in self._accounted_for and SENTINEL not in labels(pod):
                by_owner[owner_name(pod)].append(pod["metadata"]["name"])
        return by_owner


def _require_listed(code):
    assert code in {stop.code for stop in STOPS}, f"{code} is not among the stops by design"


def _lasting(find_fault):
    """The fault that is still there when patience runs out, if any."""
    try:
        wait_for(lambda: not find_fault(), "rest", PATIENCE_SECONDS, pause=0.25)
    except TimeoutError:
        return find_fault()
    return None


def _images(pods):
    return sorted((owner_name(pod), pod["spec"]["containers"][0]["image"]) for pod in pods if is_ready(pod))


def _state(pod):
    gates = [gate["name"] for gate in pod["spec"].get("schedulingGates", [])]
    phase = "Terminating" if "deletionTimestamp" in pod["metadata"] else pod["status"]["phase"]
    return " ".join([pod["metadata"]["name"], phase, *gates])
