"""A verdict of the model of admission as an explanation, with its figures, its holders and its remedy."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from ...kube.quantity import format_quantity
from ...kube.reasons import Reason
from ...kueue.admission import verdict as model
from ...kueue.admission.quota import BORROWING
from ...kueue.admission.reasons import NotAdmitted
from ...kueue.admission.shortfall import Shortage, shortages
from ...kueue.admission.state import Queues, Request
from ...task.quota import is_accelerator
from ...task.report import Verdict
from ...task.text import some_of
from ..model.explanation import Explanation
from ..reasons import Explained
from .holders import Holders, NodeRoom

_ABOUT_QUOTA = (NotAdmitted.NO_QUOTA, NotAdmitted.QUOTA_TOO_SMALL, NotAdmitted.QUOTA_IN_USE)


def explain_verdict(
    found: model.Verdict, queues: Queues, request: Request, holders: Holders, room: NodeRoom
) -> Explanation:
    queue, verdict = request.cluster_queue, Verdict(found.outcome.value)
    victims = tuple(holders.subjects[each.uid] for each in found.victims)
    names = sorted({flavor for flavor, _resource in found.usage})
    flavors = f" on the flavor {' and '.join(names)}" if names else ""
    lack = room.lack(queue, found.usage, found.victims)
    nodes = f" Kueue would admit it, but its pods would wait for a node: the {lack}." if lack else ""
    if verdict is Verdict.STARTS:
        reason = Explained.HAS_ROOM(queue=queue, flavors=flavors, nodes=nodes)
    elif verdict is Verdict.PREEMPTS:
        reason = Explained.PREEMPTS(queue=queue, flavors=flavors, victims=some_of(list(map(str, victims))), nodes=nodes)
    elif verdict is Verdict.UNKNOWN:
        return Explanation(verdict, Explained.NOT_MODELLED(decider=found.reasons[0]))
    elif obstacle := _obstacle(found.reasons, request):
        return Explanation(verdict, obstacle)
    else:
        return _explain_shortage(found, queues, request, holders, room)
    return Explanation(verdict, reason, flavors=found.flavors, victims=victims)


def _obstacle(reasons: Sequence[Reason], request: Request) -> Reason | None:
    """What keeps the work out of its ClusterQueue as a whole."""
    queue = request.cluster_queue
    for reason in reasons:
        if reason.code is NotAdmitted.HELD:
            return Explained.HELD(queue=f"ClusterQueue {queue}")
        if reason.code is NotAdmitted.FLAVOR_MISSING:
            return Explained.FLAVOR_MISSING(queue=queue, flavor=reason["flavor"])
        if reason.code is NotAdmitted.NAMESPACE_NOT_SELECTED:
            return Explained.NAMESPACE_NOT_SELECTED(queue=queue, namespace=request.namespace)
        if reason.code is NotAdmitted.RESOURCE_NOT_COVERED:
            return Explained.RESOURCE_NOT_COVERED(queue=queue, resource=reason["resource"])
    return None


def _explain_shortage(
    found: model.Verdict, queues: Queues, request: Request, holders: Holders, room: NodeRoom
) -> Explanation:
    queue, verdict = request.cluster_queue, Verdict(found.outcome.value)
    short = tuple(
        sorted(shortages(queues, model.with_fewest_pods(request)), key=lambda each: not is_accelerator(each.pool[1]))
    )
    if not short:
        objections = [each for each in found.reasons if each.code not in _ABOUT_QUOTA] or found.reasons
        return Explanation(verdict, Explained.NO_FLAVOR(queue=queue, objections="; ".join(map(str, objections))))
    lacking, nodes = " and ".join(_amount(each, each.lacking) for each in short), ""
    if lack := room.lack(queue, {each.pool: each.needed for each in short}):
        lacking, nodes = f"{lacking} and add nodes", f" The {lack}."
    raises = f"raise the queue's nominalQuota by {lacking}"
    if verdict is Verdict.NEVER:
        figures = []
        for each in short:
            if each.needed > (most := queues.trees.most(queue, each.pool)):
                figures.append(f"{_amount(each, each.needed)}, and can have at most {_figure(each, most)}")
        if figures:
            reason = Explained.QUOTA_TOO_SMALL(queue=queue, figures="; ".join(figures), nodes=nodes, raises=raises)
            return Explanation(verdict, reason, short)
    free = "; ".join(f"{_amount(each, each.needed)}, with {_figure(each, each.available)} free" for each in short)
    reason = Explained.QUOTA_IN_USE(queue=queue, figures=free, nodes=nodes, raises=raises)
    first = short[0]
    if len(short) == 1 and (limit := queues.trees.limit_in_the_way(queue, first.pool, first.needed)):
        code = Explained.BORROWING_LIMIT if limit[1] == BORROWING else Explained.LENDING_LIMIT
        reason = code(queue=queue, figures=free, holder=" ".join(limit[0]), nodes=nodes, lacking=lacking)
    return Explanation(verdict, reason, short, holders.of(queue, first.pool))


def _figure(shortage: Shortage, amount: Fraction) -> str:
    return format_quantity(max(amount, Fraction(0)), shortage.pool[1])


def _amount(shortage: Shortage, amount: Fraction) -> str:
    flavor, resource = shortage.pool
    return f"{_figure(shortage, amount)} {resource} of {flavor}"
