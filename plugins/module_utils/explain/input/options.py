"""The options of kueue_explain_info."""

from __future__ import annotations

from ...kube.objects import Json
from ...kueue.input.options import HANDOVER_ARGS
from ...task.report import Verdict

EXPLAIN_ARGS: Json = {
    "names": {"type": "list", "elements": "str"},
    "files": {"type": "list", "elements": "path"},
    "objects": {"type": "list", "elements": "dict"},
    "fail_on": {"type": "list", "elements": "str", "choices": [verdict.value for verdict in Verdict], "default": []},
    **{name: HANDOVER_ARGS[name] for name in ("kueue_namespace", "kueue_version")},
}
