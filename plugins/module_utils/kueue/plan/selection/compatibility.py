"""Work that some releases of Kueue would stop as soon as it was labelled."""

from __future__ import annotations

from ....kube.reasons import Reason
from ...api.settings import Settings
from ...api.versions import DROPS_REPEATED_ENV
from ...model.work import Work
from ...reasons.selection import ImportSkip


def incompatibility(work: Work, settings: Settings) -> Reason | None:
    """Why the work must be skipped beside this Kueue; None if it need not."""
    version = settings.version
    remedy = f"This is Kueue {version}; upgrade it." if version else "Kueue's version is unknown; set kueue_version."
    if work.is_group:  # Kueue compares only its numbers of pods
        return None
    for field in sorted({field for each in work.pod_sets for field in each.repeats_env}):
        firsts = DROPS_REPEATED_ENV[field]
        if settings.gates.get("SanitizePodSets") is False:
            return ImportSkip.POD_SETS_NOT_SANITIZED(field=field)
        if not (version and version.has(*firsts)):
            return ImportSkip.REPEATED_ENV(field=field, version=firsts[-2], remedy=remedy)
    return None
