"""The narrow, temporary exemption from Kueue's webhook, which calls the queue label of running work immutable."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from ....kinds.abilities import Prepared, Queueable
from ....kube.errors import ApiError, Failure
from ....kube.objects import FIELD_MANAGER, Json, dig, name_of
from ....kube.resources import Resource
from ...api import marks
from ...api.local_queues import live_runs
from ...api.settings import hooks_of
from ...read.settings import WEBHOOK_CONFIGURATIONS, read_webhook_configurations
from ...reasons.writing import CleanupProblem, WriteRefusal
from ..session import Session

_SELF_REVIEWS = Resource("authentication.k8s.io", "v1", "selfsubjectreviews", "SelfSubjectReview", False)
_FIELD = re.compile(r"[ \[]((?:metadata|spec)\.\S+): ")


def refusing_hook(error: ApiError, kind: Queueable) -> str:
    """The name of the webhook that refused, if it is Kueue's or the kind's `operator_hook`; otherwise empty."""
    hooks = (kind.hook, kind.operator_hook) if isinstance(kind, Prepared) else (kind.hook,)
    return next((hook for hook in hooks if f'admission webhook "{hook}" denied' in error.detail), "")


def other_complaints(error: ApiError) -> list[str]:
    """The fields that Kueue's webhook objects to, besides the labels that the exemption is for."""
    expected = {f"metadata.labels[{key}]" for key in marks.IMMUTABLE}
    return sorted(set(_FIELD.findall(error.detail)) - expected)


def refuses_only_queue_label(error: ApiError) -> bool:
    """Whether the webhook objects to the queue label, and to no field that the exemption is not for."""
    return marks.QUEUE in error.detail and not other_complaints(error)


def expression(user: str, field_manager: str, namespaces: Collection[str]) -> str:
    """The CEL match condition that skips the webhook for updates by this user and field manager in these namespaces.

    A JSON string is a CEL string, so a name stays a name.
    """
    user, field_manager, listed = (json.dumps(v, ensure_ascii=False) for v in (user, field_manager, sorted(namespaces)))
    return (
        f'!(request.operation == "UPDATE" && request.userInfo.username == {user} && request.namespace in {listed}'
        " && has(request.options) && has(request.options.fieldManager)"
        f" && request.options.fieldManager == {field_manager})"
    )


@dataclass(slots=True)
class Exemption:
    session: Session
    # The namespaces in which each hook refuses.
    needs: dict[str, set[str]] = field(default_factory=dict)
    _added: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def field_manager(self) -> str:
        """The field manager for writes to work.

        With an exemption it is unique to the run, so that an entry left by a killed run exempts nothing.
        """
        return f"{FIELD_MANAGER}-{self.session.id}" if self.needs else FIELD_MANAGER

    def add(self, *, dry_run: bool = False) -> None:
        """Add this run's match condition to each webhook in `needs`, unless it is there already."""
        client = self.session.client
        review = client.create(
            _SELF_REVIEWS, {"apiVersion": _SELF_REVIEWS.api_version, "kind": _SELF_REVIEWS.kind, "metadata": {}}
        )
        user, name = dig(review, "status", "userInfo", "username"), marks.EXEMPTION + self.session.id

        def with_entry(hook: Json) -> list[Json]:
            entries = hook.get("matchConditions") or []
            if hook["name"] not in self.needs:
                return entries
            own = {"name": name, "expression": expression(user, self.field_manager, set(self.needs[hook["name"]]))}
            return entries if own in entries else [*(entry for entry in entries if entry["name"] != name), own]

        with self._lock:
            configurations = read_webhook_configurations(client)
            if unseen := self.needs.keys() - {hook["name"] for hook in hooks_of(configurations)}:
                raise Failure(WriteRefusal.EXEMPTION_FORBIDDEN(hook=min(unseen)))
            self._added = self._added or not dry_run
            self._edit(configurations, with_entry, dry_run=dry_run)

    def remove(self, dead: Collection[str]) -> None:
        """Take out this run's entries and those of dead runs. Nothing else in the configuration is touched."""
        outcomes = self.session.outcomes
        dead = set(dead) - live_runs(self.session.kueue.queues.present(), self.session.client.now())
        if not (dead or self._added):
            return
        names = {marks.EXEMPTION + run for run in (*dead, self.session.id)}
        try:
            self._edit(
                read_webhook_configurations(self.session.client),
                lambda hook: [entry for entry in hook.get("matchConditions") or [] if entry["name"] not in names],
            )
            outcomes.other_changes += len(dead)
        except Failure as failure:
            left = CleanupProblem.EXEMPTION_LEFT(cause=failure.reason)
            if self._added:
                outcomes.errors.append(left)
            else:
                outcomes.warnings.append(str(left))

    def _edit(
        self, configurations: list[Json], entries_for: Callable[[Json], list[Json]], *, dry_run: bool = False
    ) -> None:
        def change(configuration: Json) -> Json | None:
            hooks = configuration.get("webhooks") or []
            if all(entries_for(hook) == (hook.get("matchConditions") or []) for hook in hooks):
                return None
            return {"webhooks": [{**hook, "matchConditions": entries_for(hook)} for hook in hooks]}

        for configuration in configurations:
            if not dry_run:
                self.session.client.update(WEBHOOK_CONFIGURATIONS, configuration, change)
            elif patch := change(configuration):
                self.session.client.patch(WEBHOOK_CONFIGURATIONS, None, name_of(configuration), patch, dry_run=True)
