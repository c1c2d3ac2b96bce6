from ..modules import kueue_workload
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = kueue_workload
