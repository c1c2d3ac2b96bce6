"""The two gang schedulers: where their PodGroups live, how a pod names its group, and which they accept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...kube.objects import Json, dig
from ...kube.quantity import parse_amounts
from ...kube.reasons import Reason
from ...kube.resources import VOLCANO_POD_GROUPS, Resource
from ...sync.desired import value_at
from ..reasons import Grouping

QUEUES = Resource("scheduling.volcano.sh", "v1beta1", "queues", "Queue", namespaced=False)
DEFAULT_QUEUE = "default"
QUEUE = "spec.queue"
# Volcano leaves a zero out whenever it writes a group.
MEANINGS: Json = {"spec.minMember": lambda count: count or 0, "spec.minResources": parse_amounts}


@dataclass(frozen=True, slots=True)
class Scheduler:
    name: str
    pod_groups: Resource
    usual_scheduler_name: str
    link_section: str  # of a pod's metadata
    link_key: str
    least_members: int
    project: str
    # Whether a pod that has succeeded counts towards minMember, for as long as it exists.
    counts_succeeded: bool = False
    # The annotation that tells it a pod's replica type, if it has one.
    task_key: str = ""

    def group_named_in(self, pod: Json) -> str:
        return dig(pod, "metadata", self.link_section, self.link_key) or ""

    def link(self, group: str | None) -> Json:
        """The metadata that puts a pod into a group, or into none."""
        return {self.link_section: {self.link_key: group or None}}


VOLCANO = Scheduler(
    name="volcano",
    pod_groups=VOLCANO_POD_GROUPS,
    usual_scheduler_name="volcano",
    link_section="annotations",
    link_key="scheduling.k8s.io/group-name",
    least_members=0,
    project="Volcano",
    counts_succeeded=True,
    task_key="volcano.sh/task-spec",
)
SCHEDULER_PLUGINS = Scheduler(
    name="scheduler-plugins",
    pod_groups=Resource("scheduling.x-k8s.io", "v1alpha1", "podgroups", "PodGroup"),
    usual_scheduler_name="scheduler-plugins-scheduler",
    link_section="labels",
    link_key="scheduling.x-k8s.io/pod-group",
    least_members=1,
    project="scheduler-plugins with coscheduling",
)
SCHEDULERS = {scheduler.name: scheduler for scheduler in (VOLCANO, SCHEDULER_PLUGINS)}


def queue_objection(states: Mapping[str, str | None], before: Json | None, after: Json | None) -> Reason | None:
    """Why Volcano's webhook would refuse to put a group into its Queue, given the state of each Queue."""
    queue = value_at(after, QUEUE)
    if not queue or queue == value_at(before, QUEUE):
        return None
    if queue not in states:
        return Grouping.QUEUE_MISSING(queue=queue, api_version=QUEUES.api_version)
    if states[queue] not in (None, "", "Open"):
        return Grouping.QUEUE_NOT_OPEN(queue=queue, state=states[queue])
    return None
