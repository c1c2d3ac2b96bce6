"""Short ways to route a scene's namespace, and to ask the API server what becomes of new work."""

import importlib.util
from unittest import mock

from ansible_collections.batchops.scheduling.plugins.module_utils.routing import known
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.model import routes_in
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.policy import expressions
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.policy.manifests import MUTATING, VALIDATING

from tests.support.module_process import ModuleProcess
from tests.support.safety import QUEUE, labels

ROUTED = "scheduling.batchops.io/routed"
# A fault in a policy then shows as a refusal, and cannot pass for work that is left alone.
STRICT = {"routing.policy.manifests.FAILURE_POLICY": "Fail"}


def _routing_every_kind():
    """The expressions are built when their file is loaded, so a second copy of it is loaded to build them anew."""
    copy = importlib.util.module_from_spec(expressions.__spec__)
    with mock.patch.object(known, "NEVER_RESUMED", []):
        expressions.__spec__.loader.exec_module(copy)
    left_alone = vars(copy)["_LEFT_ALONE"]
    return {"routing.known.NEVER_RESUMED": [], "routing.policy.expressions._LEFT_ALONE": left_alone}


# For a back-out: a RayService too gets its label at admission, as it does from a LocalQueue named default.
EVERY_KIND = STRICT | _routing_every_kind()


def start_routing(scene, *, check=False, diff=False, constants=STRICT, **args):
    mapping = {} if "queue_label" in args else {"rules": [{"toLocalQueue": "main"}]}
    shared = {key: scene.defaults[key] for key in ("kubeconfig", "kueue_namespace")}
    if shared["kueue_namespace"] == scene.ns:
        shared["kueue_namespace"] = "nowhere"
    args = {"mode": "route", "namespaces": [scene.ns], "wait_timeout": 30, **shared, **mapping, **args}
    return ModuleProcess("kueue_routing", args, check=check, diff=diff, constants=scene.constants | constants)


def route(scene, **args):
    result = start_routing(scene, **args).result()
    assert not result["failed"], result["msg"]
    return result


def as_new(api, obj):
    """The manifest as someone would submit it."""
    return {"apiVersion": api.api_version(obj["kind"])} | {key: obj[key] for key in obj if key != "status"}


def dry_run(api, obj):
    """The object as the API server would store it."""
    return api.request("POST", api.path(obj["kind"], obj["metadata"]["namespace"]) + "?dryRun=All", as_new(api, obj))


def queue_given(api, obj):
    return labels(dry_run(api, obj)).get(QUEUE)


def stored_routes(api):
    return routes_in(obj for kind in (*VALIDATING, *MUTATING) for obj in api.items(kind))
