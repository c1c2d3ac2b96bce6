from ..modules import kueue_import
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = kueue_import
