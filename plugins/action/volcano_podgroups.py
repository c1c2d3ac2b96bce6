from ..modules import volcano_podgroups
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = volcano_podgroups
