"""Reading Deployments, StatefulSets and CronJobs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from ...kinds.controllers.base import Controller
from ...kinds.registry import CONTROLLERS
from ...kube.client import Client, Selection
from ...kube.errors import ApiError
from ...kube.objects import namespace_of
from ...kube.resources import Resource
from ...kube.scope import list_namespaces, scan_namespaces
from ..input.options import Options
from ..model.sources import Source, read_source

_AUTOSCALERS = Resource("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler")


def read_sources(client: Client, namespaces: Collection[str], options: Options) -> tuple[Source, ...]:
    def read(kind: Controller) -> list[Source]:
        try:
            return scan_namespaces(
                client, Selection(kind.resource), namespaces, partial(read_source, kind, options=options)
            )
        except ApiError as error:
            if options.future_work or not error.forbidden:
                raise
            return []

    sources = [
        source for found in client.each(read, CONTROLLERS if options.reads_controllers else ()) for source in found
    ]
    fixed = {source.work.namespace for source in sources if options.future_work and source.kind.is_one_group}
    try:
        autoscalers = list_namespaces(client, Selection(_AUTOSCALERS), fixed)
    except ApiError as error:
        if not error.forbidden:
            raise
        return tuple(replace(source, scaler="HorizontalPodAutoscalers may not be listed") for source in sources)
    targets = ((namespace_of(each), each["spec"]["scaleTargetRef"]) for each in autoscalers)
    scaled = {(target["kind"], namespace, target["name"]) for namespace, target in targets}
    return tuple(replace(each, scaler="An autoscaler targets it" * (each.work.subject in scaled)) for each in sources)
