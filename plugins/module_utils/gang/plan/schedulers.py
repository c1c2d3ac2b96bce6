"""The two gang schedulers: where their PodGroups live, and how a pod names its group."""

from __future__ import annotations

from dataclasses import dataclass

from ...kube.objects import Json, dig
from ...kube.quantity import parse_amounts
from ...kube.resources import VOLCANO_POD_GROUPS, Resource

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
