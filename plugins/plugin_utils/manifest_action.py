"""The action of a module whose option `files` names manifests on the controller."""

from __future__ import annotations

from ansible.errors import AnsibleActionFail
from ansible.module_utils.common.validation import check_type_list

from ..module_utils.kube.errors import Failure
from ..module_utils.kube.objects import Json
from ..module_utils.queues.input.files import manifest_files
from .controller_files import find_on_controller
from .module_action import ModuleAction


class ManifestAction(ModuleAction):
    def provide_files(self, args: Json, *, local: bool) -> Json:
        if not args.get("files"):
            return {}
        paths = [find_on_controller(str(name), self.task_vars) for name in check_type_list(args["files"])]
        if local:
            return {"files": [str(path) for path in paths]}
        try:
            files = manifest_files(paths)
        except Failure as failure:
            raise AnsibleActionFail(str(failure)) from None
        # Files in different folders may share a name.
        return {"files": [self.copy_to_host(file, f"{n}-{file.name}") for n, file in enumerate(files)]}
