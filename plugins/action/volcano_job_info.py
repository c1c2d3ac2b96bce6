from ..modules import volcano_job_info
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = volcano_job_info
