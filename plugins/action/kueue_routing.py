from __future__ import annotations

from ..modules import kueue_routing
from .kueue_import import ActionModule as ImportAction


class ActionModule(ImportAction):
    MODULE = kueue_routing
