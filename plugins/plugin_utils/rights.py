"""Adding to a refused role's report all the rights that its host lacks."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.kube.client import Client
from ..module_utils.kube.connection import Connection
from ..module_utils.kube.errors import Failure
from ..module_utils.kube.objects import Json
from ..module_utils.kube.transport import Limits
from ..module_utils.rights.needs import Settings
from ..module_utils.rights.rules import rule_lines, rules_by_purpose
from ..module_utils.rights.run import missing_rights
from .controller_files import find_kubeconfig
from .host_variables import HostVariables

_LIMITS = Limits(request_timeout=15, retries=1)


def add_missing_rights(report: Json, roles: Sequence[str], variables: HostVariables, *, is_plan: bool) -> list[str]:
    """Put the rules that these roles lack into the report, and return them as lines. This never fails a run."""

    def setting(name: str) -> Any:
        with suppress(AnsibleError):  # it may refer to a later role's defaults
            return variables.get(name)
        return None

    kubeconfig, context = find_kubeconfig(setting("k8s_kubeconfig"), variables.raw), setting("k8s_context")
    try:
        connection = Connection({"kubeconfig": kubeconfig, "context": None if context is None else str(context)})
        missing = missing_rights(Client(connection, _LIMITS), roles, Settings(setting), is_plan=is_plan)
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
