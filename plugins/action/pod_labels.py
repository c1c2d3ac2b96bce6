from ..modules import pod_labels
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = pod_labels
