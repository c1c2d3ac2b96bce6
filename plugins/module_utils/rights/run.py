"""Gathering all the rights that a host's roles lack, once one request has been refused."""

from __future__ import annotations

from collections.abc import Sequence

from ..kube.client import Client
from ..kube.errors import Failure, Trouble
from ..kube.objects import Json
from ..kube.scope import resolve_scope
from ..kueue.reasons.charging import ChargeProblem
from ..kueue.reasons.selection import ImportSkip, MappingProblem, MoveObstacle, WorkloadDrift
from ..kueue.reasons.writing import WriteRefusal
from .needs import Installation, Level, Need, Settings, needs_of
from .read import read_installation, read_missing
from .rules import distinct

# The reasons that a refusal by RBAC can lead to.
_REFUSALS = {
    str(code)
    for code in (
        *(Trouble.FORBIDDEN, ImportSkip.COPY_REFUSED, MappingProblem.LABELS_UNREADABLE),
        *(WriteRefusal.DRY_RUN_REFUSED, WriteRefusal.SENTINEL_REFUSED, WriteRefusal.EXEMPTION_FORBIDDEN),
        *(ChargeProblem.TOPOLOGIES_UNREADABLE, ChargeProblem.CLAIM_TEMPLATES_UNREADABLE),
        *(MoveObstacle.WRITE_NOT_ALLOWED, WorkloadDrift.NOT_MENDED),
    )
}


def was_refused(report: Json) -> bool:
    return any(entry["code"] in _REFUSALS for entry in (*report["errors"], *report["objects"]))


def _tries_writes(roles: Sequence[str], settings: Settings) -> bool:
    """Whether a plan of these roles fails if it may not try its writes as dry runs."""
    has_import = "kueue_import" in roles or "kueue_backout" in roles
    return has_import and settings.is_on("kueue_import_probe_writes", default=True)


def missing_rights(client: Client, roles: Sequence[str], settings: Settings, *, is_plan: bool) -> list[Need]:
    """What the account lacks for these roles. Writes count unless this is a plan that tries none."""
    is_read_only = is_plan and not _tries_writes(roles, settings)
    anywhere = (need for role in roles for need in needs_of(role, settings, Installation()))
    kueue_namespace = settings.get("kueue_import_kueue_namespace") or Installation().kueue_namespace
    installation = read_installation(client, kueue_namespace, anywhere)
    missing = []
    for role in roles:
        needs = [need for need in needs_of(role, settings, installation) if need.to_plan or not is_read_only]
        missing += read_missing(client, needs, _namespaces(client, role, settings), installation.kueue_namespace)
    # If nothing else is missing, the refusal was of a spare right.
    return distinct([need for need in missing if need.level is not Level.SPARE] or missing)


def _namespaces(client: Client, role: str, settings: Settings) -> list[str]:
    """The namespaces that a role works in. Empty for all, and where that cannot be told."""
    if role == "volcano_jobs":
        return sorted({str(job.get("namespace") or "") for job in settings.listed("volcano_jobs_list")} - {""})
    prefix = "kueue_import" if role in ("kueue_routing", "kueue_backout") else role
    names, selector = map(str, settings.listed(f"{prefix}_namespaces")), settings.get(f"{prefix}_namespace_selector")
    try:
        return resolve_scope(client, list(names), selector).names
    except Failure:
        return []
