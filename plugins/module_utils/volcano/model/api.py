"""Volcano's API resources, what their objects have in common, and the error for a cluster that lacks them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...kube.errors import Failure, NotFoundError
from ...kube.objects import Json, name_of, namespace_of
from ...kube.resources import Resource

VOLCANO_JOBS = Resource("batch.volcano.sh", "v1alpha1", "jobs", "Job")
COMMANDS = Resource("bus.volcano.sh", "v1alpha1", "commands", "Command")

# A namespace and a name. Volcano finds the job of a pod or a Command by these alone.
JobKey = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Subject:
    """A job, or an object of one, whose changes the job controller follows."""

    namespace: str
    name: str
    uid: str
    resource_version: str
    job: str

    @property
    def key(self) -> JobKey:
        return self.namespace, self.job


def identity_of(obj: Json) -> tuple[str, str, str, str]:
    return namespace_of(obj), name_of(obj), obj["metadata"].get("uid", ""), obj["metadata"].get("resourceVersion", "")


def is_volcano_job(typed: Json) -> bool:
    """Whether an object, or a reference to one, has the type of a Volcano Job."""
    return (typed.get("apiVersion"), typed.get("kind")) == (VOLCANO_JOBS.api_version, VOLCANO_JOBS.kind)


@contextmanager
def requiring_volcano() -> Iterator[None]:
    """Turn a NotFound into "Volcano is not installed". Only for lists, where it can mean nothing else."""
    try:
        yield
    except NotFoundError as error:
        raise Failure(f"{error} Volcano is not installed on this cluster. Check the context.") from None
