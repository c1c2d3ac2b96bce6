from __future__ import annotations

from ..modules import kueue_explain_info
from ..plugin_utils.manifest_action import ManifestAction


class ActionModule(ManifestAction):
    MODULE = kueue_explain_info
