"""The admission checks that imported work has passed by running already."""

from __future__ import annotations

from ....kube.objects import Json, dig, is_true
from ...api import marks
from ...api.cluster_queues import checks_on
from ...model.snapshot import Catalog
from ..steps import Import

_PROVISIONING = f"{marks.KUEUE}provisioning-request"


def checks_to_pass(step: Import, catalog: Catalog) -> tuple[str, ...]:
    """The provisioning checks to write as ready. Work on its nodes needs no capacity, and Kueue then asks for none."""
    checks = checks_on(catalog.cluster_queues[step.cluster_queue], step.flavors)
    if not checks or not step.work.ready or not all(pod.node for demand in step.demands for pod in demand.pods):
        return ()
    return tuple(name for name in checks if _stays_ready(catalog.admission_checks.get(name, {})))


def _stays_ready(check: Json) -> bool:
    # Kueue puts a check that is not active back to pending, and asks for the capacity once it is.
    return dig(check, "spec", "controllerName") == _PROVISIONING and is_true(check, "Active")
