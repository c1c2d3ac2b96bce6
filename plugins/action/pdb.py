from ..modules import pdb
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = pdb
