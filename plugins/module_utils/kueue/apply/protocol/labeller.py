"""Putting marks on a pod or job and taking them off, under Kueue's webhook if need be."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ....kube.errors import ApiError, Failure
from ....kube.objects import Json
from ...model.members import Member, read_member
from ...plan.writes.alteration import AlteredError, lost_marks, side_effect
from ...plan.writes.webhook import refusal_explained
from ..session import Session
from .exemption import Exemption, refuses_only_queue_label, refusing_hook

_PROPAGATION_SECONDS = 30

T = TypeVar("T")
Change = Callable[[Member], Json | None]


class Labeller:
    """Writes to pods and jobs. Whoever lets it add its exemption must remove that in the end."""

    def __init__(self, session: Session) -> None:
        self.session, self.exemption = session, Exemption(session)

    def could_be_altered(self, member: Member) -> bool:
        return self.session.mutators.could_change(member.kind.resource, self.session.namespaces[member.namespace])

    def suspects(self, member: Member) -> list[str]:
        """The names of the mutating webhooks and policies that may change a write to the member."""
        return self.session.mutators.suspects(member.kind.resource, self.session.namespaces[member.namespace])

    def write(self, member: Member, change: Change) -> Member | None:
        """Patch the member, but only while it is as `change` saw it. Returns it as it is then, unless it is gone."""
        if self.could_be_altered(member):
            self.send_exempted(member, change, dry_run=True)
        return self.send_exempted(member, change, dry_run=False)

    def send_exempted(self, member: Member, change: Change, *, dry_run: bool) -> Member | None:
        return self.exempted(member, partial(self.send, member, change, dry_run=dry_run))

    def exempted(self, member: Member, send: Callable[[], T]) -> T:
        """Call `send`. If a webhook refuses it in a way that the exemption is for, add the exemption and try again.

        Any other refusal is raised: no admission policy is ever got round.
        """
        kind, found = member.kind, []

        def still_refused() -> str:
            try:
                found.append(send())
            except ApiError as error:
                hook = "" if error.may_have_landed else refusing_hook(error, kind)
                # The sample may have got through only because it had just ended.
                if hook == kind.hook and self.session.options.webhook_exemption and refuses_only_queue_label(error):
                    self.exemption.needs.setdefault(hook, set()).add(member.namespace)
                if member.namespace in self.exemption.needs.get(hook, ()):
                    return f"the exemption from {hook} to apply"
                if hook != kind.hook:
                    raise
                raise Failure(refusal_explained(kind)) from None
            return ""

        if still_refused():
            # Helm, a GitOps controller or another run has taken the exemption out, or this server has yet to load it.
            self.exemption.add()
            remedy = "Check whether something reverts the webhook configuration."
            self.session.wait(still_refused, remedy, _PROPAGATION_SECONDS)
        return found[0]

    def send(self, member: Member, change: Change, *, dry_run: bool) -> Member | None:
        """Patch the member once, and raise if the reply lacks the patch or shows another change that matters."""
        stub, kind, options = member.stub, member.kind, self.session.options
        sent: list[tuple[Member, Json]] = []

        def patch(obj: Json) -> Json | None:
            current = member if obj is stub else read_member(kind, obj, options, member.context, whole=True)
            if wanted := change(current):
                sent.append((current, wanted))
            return wanted

        manager = self.exemption.field_manager
        reply = self.session.client.update(
            kind.resource, stub, patch, field_manager=manager, recheck=True, dry_run=dry_run
        )
        if not reply or reply is stub:
            return member if reply else None
        after = read_member(kind, reply, options, member.context, whole=True)
        if sent:
            before, wanted = sent[-1]
            if what := lost_marks(wanted, reply) or side_effect(before, wanted, after):
                raise AlteredError(what, self.suspects(member), written=not dry_run)
        return after
