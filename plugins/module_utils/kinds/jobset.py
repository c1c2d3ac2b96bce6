"""JobSets: several batch Jobs that run as one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..kube.objects import Json, annotations_of, dig, name_of
from ..kube.resources import Resource
from .abilities import VOLCANO_QUEUE, Copyable, Gang, Progress
from .base import NOTHING, Referred, ReplicaType
from .job import COMPLETION_INDEX, pods_at_once

_EXCLUSIVE, _BY_NODE_SELECTOR = "alpha.jobset.sigs.k8s.io/exclusive-topology", "alpha.jobset.sigs.k8s.io/node-selector"


class JobSet(Copyable, Gang):
    resource = Resource("jobset.x-k8s.io", "v1alpha2", "jobsets", "JobSet")
    framework = "jobset.x-k8s.io/jobset"
    role_label = "jobset.sigs.k8s.io/replicatedjob-name"
    runs_jobs = has_child_jobs = True
    final_conditions = ("Completed", "Failed")
    status_field = "replicatedJobsStatus"
    template_path = "spec.replicatedJobs[{}].template.spec.template"

    def job_set(self, obj: Json, referred: Referred) -> Json:
        """The JobSet that the object stands for."""
        return obj

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        job_set, types = self.job_set(obj, referred), []
        in_order = dig(job_set, "spec", "startupPolicy", "startupPolicyOrder") == "InOrder"
        for index, entry in enumerate(replicated_jobs(job_set)):
            job, replicas = entry.get("template") or {}, entry.get("replicas", 1)
            annotations = annotations_of(job_set) | annotations_of(job)
            # Under exclusive placement, a Job's other pods are refused until its first has a node.
            leads = _EXCLUSIVE in annotations and _BY_NODE_SELECTOR not in annotations
            types.append(
                ReplicaType(
                    entry["name"],
                    self.template_path.format(index),
                    replicas * pods_at_once(job),
                    dig(job, "spec", "template") or {},
                    starts_late=bool(entry.get("dependsOn")) or (in_order and index > 0),
                    fewest=replicas if leads else None,
                )
            )
        return types

    def ranks(self, obj: Json, pod_set: str, referred: Referred = NOTHING) -> Json:
        jobs = {
            entry["name"].lower(): entry.get("replicas", 1) for entry in replicated_jobs(self.job_set(obj, referred))
        }
        by_job = {"subGroupIndexLabel": "jobset.sigs.k8s.io/job-index", "subGroupCount": jobs.get(pod_set, 1)}
        return {"podIndexLabel": COMPLETION_INDEX, **by_job}

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        started = sum((each.get("ready") or 0) + (each.get("succeeded") or 0) for each in self._statuses(obj))
        return started == sum(entry.get("replicas", 1) for entry in replicated_jobs(self.job_set(obj, referred)))

    def pod_selector(self, obj: Json) -> Json:
        return {"matchLabels": {"jobset.sigs.k8s.io/jobset-name": name_of(obj)}}

    def reclaimable(self, obj: Json, referred: Referred = NOTHING) -> Mapping[str, int]:
        return {entry["name"].lower(): done * pods_at_once(job) for entry, job, done in self._jobs_done(obj, referred)}

    def progress(self, obj: Json, referred: Referred = NOTHING) -> Progress:
        succeeded = completions = 0
        for entry, job, done in self._jobs_done(obj, referred):
            in_all = dig(job, "spec", "completions") or pods_at_once(job)
            succeeded += done * in_all
            completions += entry.get("replicas", 1) * in_all
        return Progress(succeeded, completions, sum(self.reclaimable(obj, referred).values()))

    def scheduling_policy(self, obj: Json, referred: Referred = NOTHING) -> Json:
        queue = (annotations_of(self.job_set(obj, referred)) | annotations_of(obj)).get(VOLCANO_QUEUE)
        return {"priorityClass": self.priority_class(obj, referred), "queue": queue}

    def _jobs_done(self, obj: Json, referred: Referred) -> Iterator[tuple[Json, Json, int]]:
        """Each replicated job with its template, and how many of its Jobs have succeeded."""
        done = {each["name"]: each.get("succeeded") or 0 for each in self._statuses(obj)}
        for entry in replicated_jobs(self.job_set(obj, referred)):
            yield entry, entry.get("template") or {}, min(done.get(entry["name"], 0), entry.get("replicas", 1))

    def _statuses(self, obj: Json) -> list[Json]:
        return dig(obj, "status", self.status_field) or []


def replicated_jobs(job_set: Json) -> list[Json]:
    return dig(job_set, "spec", "replicatedJobs") or []


JOB_SET = JobSet()
