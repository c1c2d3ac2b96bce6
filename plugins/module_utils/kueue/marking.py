"""Putting marks on a pod or job and taking them off, under Kueue's webhook if need be."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..kube.errors import ApiError, Failure
from ..kube.objects import Json
from .exemption import Exemption, refusal_explained, refused_by_kueue
from .members import Member, read_member
from .session import Session

_PROPAGATION_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Marker:
    session: Session
    exemption: Exemption

    def write(self, member: Member, change: Callable[[Member], Json | None]) -> bool:
        """Patch the member, but only while it is as `change` saw it. False if it is gone."""
        stub, kind = member.stub, member.kind

        def patch(obj: Json) -> Json | None:
            return change(member if obj is stub else read_member(kind, obj, self.session.options))

        def attempt() -> bool:
            update, manager = self.session.client.update, self.exemption.field_manager
            return bool(update(kind.resource, stub, patch, field_manager=manager, metadata_only=True, recheck=True))

        try:
            return attempt()
        except ApiError as error:
            if error.may_have_landed or not refused_by_kueue(error, kind):
                raise
            if member.namespace not in self.exemption.needs.get(kind.hook, ()):
                raise Failure(refusal_explained(kind)) from None
        # Helm, a GitOps controller or another run has taken the exemption out, or this server has yet to load it.
        self.exemption.add()
        self.await_exemption(member, change(member) or {})
        return attempt()

    def try_out(self, member: Member, patch: Json) -> None:
        """A server-side dry run."""
        try:
            self.session.client.patch(
                member.kind.resource,
                member.namespace,
                member.name,
                patch,
                field_manager=self.exemption.field_manager,
                dry_run=True,
                metadata_only=True,
            )
        except ApiError as error:
            if not error.not_found:
                raise

    def await_exemption(self, member: Member, patch: Json) -> None:
        """Any refusal but Kueue's is raised: no other admission policy is ever got round."""

        def still_refused() -> str:
            try:
                self.try_out(member, patch)
            except ApiError as error:
                if refused_by_kueue(error, member.kind):
                    return f"the exemption from {member.kind.hook} to apply"
                raise
            return ""

        self.session.wait(
            still_refused, "Check whether something reverts the webhook configuration.", _PROPAGATION_SECONDS
        )
