"""Work that some releases of Kueue would stop as soon as it was labelled. Pure."""

from __future__ import annotations

from .ancestors import Ancestry
from .kinds.registry import JOB
from .settings import Settings
from .triage import foreign_owner
from .versions import DROPS_REPEATED_ENV, QUEUES_CHILD_JOBS
from .work import Work


def incompatibility(work: Work, ancestry: Ancestry, settings: Settings) -> str:
    """Why the work must be skipped beside this Kueue; empty if it need not."""
    version = settings.version
    remedy = f"This is Kueue {version}; upgrade it." if version else "Kueue's version is unknown; set kueue_version."
    # Of a pod group, Kueue compares only the numbers of pods.
    for field in sorted({field for each in work.pod_sets for field in each.repeats_env if not work.is_group}):
        firsts = DROPS_REPEATED_ENV[field]
        if settings.gates.get("SanitizePodSets") is False:
            return f"One of its {field} repeats an env name, and Kueue would stop it. Turn its gate SanitizePodSets on."
        if not (version and version.has(*firsts)):
            return f"One of its {field} repeats an env name, and Kueue before {firsts[1]} would stop it. {remedy}"
    if work.kind is JOB and not settings.is_at_least(QUEUES_CHILD_JOBS) and (owner := foreign_owner(work, ancestry)):
        return f"Its controller is a {owner}, and Kueue before {QUEUES_CHILD_JOBS} would suspend it. {remedy}"
    return ""
