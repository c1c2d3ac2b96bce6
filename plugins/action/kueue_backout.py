from ..modules import kueue_backout
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = kueue_backout
