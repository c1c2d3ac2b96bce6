from ..module_utils.kube.objects import Json
from ..modules import kueue_import
from ..plugin_utils.controller_files import find_on_controller
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = kueue_import

    def provide_files(self, args: Json, *, local: bool) -> Json:
        if not args.get("mapping_file"):
            return {}
        path = find_on_controller(str(args["mapping_file"]), self.task_vars)
        return {"mapping_file": str(path) if local else self.copy_to_host(path, path.name)}
