"""Work that some releases of Kueue would stop as soon as it was labelled."""

from __future__ import annotations

from ...api.settings import Settings
from ...api.versions import DROPS_REPEATED_ENV
from ...model.work import Work


def incompatibility(work: Work, settings: Settings) -> str:
    """Why the work must be skipped beside this Kueue; empty if it need not."""
    version = settings.version
    remedy = f"This is Kueue {version}; upgrade it." if version else "Kueue's version is unknown; set kueue_version."
    if work.is_group:  # Kueue compares only its numbers of pods
        return ""
    for field in sorted({field for each in work.pod_sets for field in each.repeats_env}):
        firsts = DROPS_REPEATED_ENV[field]
        if settings.gates.get("SanitizePodSets") is False:
            return f"One of its {field} repeats an env name, and Kueue would stop it. Turn its gate SanitizePodSets on."
        if not (version and version.has(*firsts)):
            return f"One of its {field} repeats an env name, and Kueue before {firsts[-2]} would stop it. {remedy}"
    return ""
