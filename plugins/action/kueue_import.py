from typing import Any

from ..modules import kueue_import
from ..plugin_utils.controller_files import find_on_controller
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    MODULE = kueue_import

    def provide_files(self, args: dict[str, Any], task_vars: dict[str, Any], *, local: bool) -> dict[str, Any]:
        if not args.get("mapping_file"):
            return {}
        path = find_on_controller(str(args["mapping_file"]), task_vars)
        return {"mapping_file": str(path) if local else self.copy_to_host(path, path.name)}
