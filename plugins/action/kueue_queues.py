from __future__ import annotations

from ..modules import kueue_queues
from ..plugin_utils.manifest_action import ManifestAction


class ActionModule(ManifestAction):
    MODULE = kueue_queues
