"""How far a run has come on each cluster, and what follows from that. No I/O."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TypedDict

from ...module_utils.kube.reasons import Reason
from ...module_utils.task.text import some_of
from ..reasons import ControllerError
from ..roles import ROLES
from . import waves

# Each play of the collection sets this variable to its Stage. Where it is not set, a role runs on its own.
STAGE_VARIABLE = "__batchops_stage"


class Stage(StrEnum):
    RUN = "run"  # the one pass of every playbook but rollout.yml
    PLAN = "plan"
    APPLY = "apply"


class Status(StrEnum):
    """In the order in which they deserve attention."""

    FAILED = "failed"
    UNREACHABLE = "unreachable"
    LEFT_OUT = "left_out"
    NOT_RUN = "not_run"
    PLANNED = "planned"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    IDLE = "idle"


class Tally(TypedDict):
    """The gist of a role's report."""

    failed: bool
    dry_run: bool
    changes: int


@dataclass
class Run:
    hosts: list[str]
    # The playbook's roles that the tags leave.
    roles: list[str]
    rollout: bool = False
    check: bool = False
    serial: list[str] = field(default_factory=lambda: list(waves.DEFAULT_SERIAL))
    report_dir: str = ""

    @property
    def spans_a_fleet(self) -> bool:
        return self.rollout or len(self.hosts) > 1


@dataclass
class Cluster:
    host: str
    roles: list[str] = field(default_factory=list)
    # Those of `roles` that only plan even without --check.
    plan_only: list[str] = field(default_factory=list)
    # Whether a rollout goes on without this cluster if it has no good plan.
    optional: bool = False
    report_dir: str = ""
    context: str = ""
    server: str = ""
    uid: str = ""
    inventory_error: str = ""
    connection_error: str = ""
    # A failure that is in no role's report.
    task_error: str = ""
    drift_error: str = ""
    # What a drift check says of the work that has leaked out of the queues.
    leak: str = ""
    # For each stage that has begun here, the roles that have reported.
    tallies: dict[str, dict[str, Tally]] = field(default_factory=dict)

    def is_same_as(self, other: Cluster) -> bool:
        """Whether two hosts are one cluster. The UID decides where known, as URLs and clusters are not one to one."""
        if self.uid and other.uid:
            return self.uid == other.uid
        return bool(self.server) and self.server == other.server

    @property
    def unfit(self) -> str:
        """Why no role can start here."""
        return self.connection_error or self.task_error

    def roles_in(self, stage: str) -> list[str]:
        return [role for role in self.roles if stage != Stage.APPLY or role not in self.plan_only]

    def passed(self, stage: str) -> bool:
        """Whether every role of the stage has reported here, and nothing has failed."""
        done = self.tallies.get(stage)
        if done is None or self.task_error:
            return False
        return all(role in done and not done[role]["failed"] for role in self.roles_in(stage))

    def drift(self, stage: str, run: Run) -> dict[str, int]:
        """For each role, the changes that were found and that this run will not make."""
        to_apply = self.roles_in(Stage.APPLY) if run.rollout and not run.check else []
        return {
            role: tally["changes"]
            for role, tally in self.tallies[stage].items()
            if tally["dry_run"] and tally["changes"] and role not in to_apply
        }

    @property
    def latest(self) -> dict[str, Tally]:
        """Each role's tally from the last stage in which it reported."""
        return {role: tally for stage in Stage for role, tally in self.tallies.get(stage, {}).items()}


@dataclass(frozen=True)
class Fleet:
    """The state of all clusters of a run. Read it only between tasks: a role that has not reported counts as failed."""

    run: Run
    clusters: list[Cluster]

    def cluster(self, host: str) -> Cluster:
        return self.clusters[self.run.hosts.index(host)]

    @cached_property
    def inventory_errors(self) -> dict[str, str]:
        """The error in each host's inventory entry, by host. With any of these, no role runs anywhere."""
        errors = {}
        for cluster in self.clusters:
            same = [other.host for other in self.clusters if other is not cluster and cluster.is_same_as(other)]
            if cluster.inventory_error:
                errors[cluster.host] = cluster.inventory_error
            elif same:
                errors[cluster.host] = (
                    f"This host is the same cluster as {some_of(same)}. "
                    "Keep one host for each cluster, or correct k8s_kubeconfig and k8s_context."
                )
        if errors or any(cluster.roles for cluster in self.clusters):
            return errors
        names = ", ".join(name for role in self.run.roles for name in ROLES[role].triggers)
        remedy = f"Set one of {names}." if names else "The tags leave no role; each role's tag is its name."
        return dict.fromkeys(self.run.hosts, f"No host has anything to do. {remedy}")

    def refusal(self, host: str) -> str:
        """The error with which a host fails before its roles."""
        cluster = self.cluster(host)
        if self.inventory_errors:
            return self.inventory_errors.get(host, "")
        return "" if cluster.optional or cluster.tallies else cluster.unfit

    def status(self, cluster: Cluster) -> Status:
        if self.inventory_errors:
            return Status.FAILED if cluster.host in self.inventory_errors else Status.NOT_RUN
        if not cluster.roles:
            return Status.IDLE
        if not cluster.passed(Stage.PLAN if self.run.rollout else Stage.RUN):
            if cluster.optional and Stage.APPLY not in cluster.tallies:
                return Status.LEFT_OUT
            return Status.UNREACHABLE if cluster.connection_error else Status.FAILED
        if Stage.APPLY in cluster.tallies and not cluster.passed(Stage.APPLY):
            return Status.FAILED
        with_changes = [tally for tally in cluster.latest.values() if tally["changes"]]
        if not with_changes:
            return Status.UNCHANGED
        return Status.PLANNED if all(tally["dry_run"] for tally in with_changes) else Status.CHANGED

    def hosts_with(self, *statuses: Status) -> list[str]:
        return [cluster.host for cluster in self.clusters if self.status(cluster) in statuses]

    def error_of(self, cluster: Cluster) -> Reason | None:
        """What went wrong here that no role has reported."""
        if cluster.host in self.inventory_errors:
            return ControllerError.INVENTORY_ERROR(inventory_error=self.inventory_errors[cluster.host])
        if cluster.connection_error:
            return ControllerError.UNREACHABLE(connection_error=cluster.connection_error)
        if cluster.task_error:
            return ControllerError.TASK_FAILED(message=cluster.task_error)
        for stage, done in cluster.tallies.items():
            if not cluster.passed(stage) and not any(tally["failed"] for tally in done.values()):
                return ControllerError.UNFINISHED()
        return None

    @property
    def all_left_out(self) -> bool:
        return set(map(self.status, self.clusters)) - {Status.IDLE} == {Status.LEFT_OUT}

    @cached_property
    def plan_holds(self) -> bool:
        """Whether a rollout may write at all."""
        return not self.inventory_errors and not any(
            cluster.drift_error or not (cluster.optional or self._planned(cluster))
            for cluster in self.clusters
            if cluster.roles
        )

    @cached_property
    def waves(self) -> list[list[str]]:
        """The hosts of each wave. Only clusters with something to change take a place, so that the canary is real."""
        if not self.run.rollout or not (self.plan_holds or self.run.check):
            return []
        hosts = [c.host for c in self.clusters if self._planned(c) and self._has_work(c)]
        return waves.split(hosts, self.run.serial)

    @property
    def waves_begun(self) -> int:
        return sum(Stage.APPLY in self.cluster(wave[0]).tallies for wave in self.waves)

    @property
    def between_waves(self) -> bool:
        return 0 < self.waves_begun < len(self.waves) and not self.hosts_with(Status.FAILED)

    def wave_of(self, host: str) -> int | None:
        return next((number for number, wave in enumerate(self.waves, 1) if host in wave), None)

    def may_apply(self, host: str) -> bool:
        """Whether a rollout may change the host now: after a good plan, and after every earlier wave has passed."""
        number = self.wave_of(host)
        if self.run.check or number is None:
            return False
        return all(self.cluster(earlier).passed(Stage.APPLY) for wave in self.waves[: number - 1] for earlier in wave)

    @staticmethod
    def _planned(cluster: Cluster) -> bool:
        # The plan's verdict stands whatever happens later, or the waves would shift while they run.
        return Stage.APPLY in cluster.tallies or cluster.passed(Stage.PLAN)

    @staticmethod
    def _has_work(cluster: Cluster) -> bool:
        return any(cluster.tallies[Stage.PLAN][role]["changes"] for role in cluster.roles_in(Stage.APPLY))
