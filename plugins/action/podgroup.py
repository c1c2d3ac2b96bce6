from ..modules import podgroup
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = podgroup
