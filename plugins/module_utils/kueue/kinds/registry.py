"""The kinds that can be imported. Ansible ships only the files that are imported, so each is named here."""

from __future__ import annotations

from ...kube.objects import group_of
from .base import Kind
from .job import Job
from .kubeflow import PYTORCH_JOB, TF_JOB
from .pod import Pod

POD, JOB = Pod(), Job()
KINDS: dict[str, Kind] = {kind.name: kind for kind in (POD, JOB, PYTORCH_JOB, TF_JOB)}


def kind_for(api_version: str, name: str) -> Kind | None:
    """The group matters: Volcano, too, has a kind named Job."""
    kind = KINDS.get(name)
    return kind if kind and kind.resource.group == group_of(api_version) else None
