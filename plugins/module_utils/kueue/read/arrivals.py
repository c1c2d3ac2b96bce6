"""The pods and jobs that wait in a queue. A Kueue that lags may not have made their Workloads yet."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial

from ...kinds.abilities import Queueable
from ...kube.client import Client, Selection
from ...kube.errors import ApiError
from ...kube.objects import Json
from ...kube.scope import scan_namespaces
from ..api import marks
from ..input.options import Options
from ..model.members import Member, State, read_member


def read_waiting(
    client: Client, kinds: Iterable[Queueable], namespaces: Collection[str], options: Options
) -> dict[Queueable, list[Member]]:
    """List the queued jobs that are suspended and pods that are gated. Kinds not served or allowed are left out."""

    def digest(kind: Queueable, obj: Json) -> Member | None:
        member = read_member(kind, obj, options)
        return member if member.state is State.SUSPENDED or marks.ADMISSION_GATE in member.gates else None

    waiting = {}
    for kind in kinds:
        selection = Selection(kind.resource, labels=marks.QUEUE, fields="spec.nodeName=" if kind.is_pod else None)
        try:
            waiting[kind] = scan_namespaces(client, selection, namespaces, partial(digest, kind))
        except ApiError as error:
            if not (error.not_found or error.forbidden):
                raise
    return waiting
