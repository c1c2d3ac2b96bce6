"""Volcano's API resources, and the error for a cluster that lacks them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..kube.errors import ApiError, Failure
from ..kube.objects import Json
from ..kube.resources import Resource

VOLCANO_JOBS = Resource("batch.volcano.sh", "v1alpha1", "jobs", "Job")
COMMANDS = Resource("bus.volcano.sh", "v1alpha1", "commands", "Command")


def is_volcano_job(typed: Json) -> bool:
    """Whether an object, or a reference to one, has the type of a Volcano Job."""
    return (typed.get("apiVersion"), typed.get("kind")) == (VOLCANO_JOBS.api_version, VOLCANO_JOBS.kind)


@contextmanager
def requiring_volcano() -> Iterator[None]:
    """Around lists, which are NotFound only where the resource is not served."""
    try:
        yield
    except ApiError as error:
        if error.not_found:
            raise Failure(f"{error} Volcano is not installed on this cluster. Check the context.") from None
        raise
