"""Gathering all the rights that a host's roles lack, once one request has been refused."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.kube.client import Client
from ..module_utils.kube.connection import Connection
from ..module_utils.kube.errors import Failure, Trouble
from ..module_utils.kube.objects import Json
from ..module_utils.kube.scope import resolve_scope
from ..module_utils.kube.transport import Limits
from ..module_utils.kueue.reasons.charging import ChargeProblem
from ..module_utils.kueue.reasons.selection import ImportSkip, MappingProblem, MoveObstacle, WorkloadDrift
from ..module_utils.kueue.reasons.writing import WriteRefusal
from ..module_utils.rights.needs import Installation, Level, Need, Settings, needs_of
from ..module_utils.rights.read import read_installation, read_missing
from ..module_utils.rights.rules import distinct, rule_lines, rules_by_purpose
from .controller_files import connection_options
from .host_variables import HostVariables

_LIMITS = Limits(request_timeout=15, retries=1)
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


def add_missing_rights(report: Json, roles: Sequence[str], variables: HostVariables, *, is_plan: bool) -> list[str]:
    """Put the rules that these roles lack into the report, and return them as lines. This never fails a run."""

    def setting(name: str) -> Any:
        with suppress(AnsibleError):  # it may refer to a later role's defaults
            return variables.get(name)
        return None

    try:
        connection = Connection(connection_options(setting, variables.raw))
        missing = _missing_rights(Client(connection, _LIMITS), roles, Settings(setting), is_plan=is_plan)
    except Failure as failure:
        return ["", f"  Which other rights are missing is not known. {failure}"]
    if not missing:
        return []
    rules = report["missing_rights"] = [rule for each in rules_by_purpose(missing).values() for rule in each]
    in_words = "; ".join(f"{', '.join(rule['verbs'])} on {', '.join(rule['resources'])}" for rule in rules)
    report["warnings"].append(f"This account lacks {in_words}. The report has these as rules, in missing_rights.")
    lines = ["", "  MISSING RIGHTS. Add these rules to a ClusterRole of this account:", *rule_lines(missing)]
    if is_plan and not all(need.to_plan for need in missing):
        lines.append("  # To plan with an account that only reads, set kueue_import_probe_writes=false.")
    return lines


def _missing_rights(client: Client, roles: Sequence[str], settings: Settings, *, is_plan: bool) -> list[Need]:
    """What the account lacks for these roles. Writes count unless this is a plan that tries none."""
    has_import = "kueue_import" in roles or "kueue_backout" in roles
    is_read_only = is_plan and not (has_import and settings.is_on("kueue_import_probe_writes", default=True))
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
