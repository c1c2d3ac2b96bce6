"""The only writes of volcano_job: sending and withdrawing Commands, and claiming and releasing tokens."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from enum import Enum, auto

from ...kube.client import Client
from ...kube.errors import ConflictError, Failure, NotFoundError, may_have_landed
from ...kube.objects import Json
from ...kube.transport import Request
from ..model.api import COMMANDS, VOLCANO_JOBS
from ..model.command import Command, command_manifest
from ..model.job import Job
from ..plan.tokens import Claim, claim_on, claim_patch


class Delivery(Enum):
    SENT = auto()
    # No verdict came back. Volcano deletes a Command at once, so its absence would prove nothing: never send again.
    UNSURE = auto()
    # Another run's equal Command has the name.
    DUPLICATE = auto()


class Sender:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.run_id = secrets.token_hex(8)

    def send(self, job: Job, action: str) -> Delivery:
        """Create the Command, and say how that went. Raises only if it was certainly not created."""
        try:
            self._client.create(COMMANDS, command_manifest(job, action, self.run_id), repeatable=False)
        except Failure as failure:
            if may_have_landed(failure):
                return Delivery.UNSURE
            # Admission, a ResourceQuota's for one, answers with conflicts too, and then no Command exists.
            if isinstance(failure, ConflictError) and "already exists" in failure.detail:
                return Delivery.DUPLICATE
            raise
        return Delivery.SENT

    def find(self, namespace: str, name: str) -> Command | None:
        found = self._client.get(COMMANDS, namespace, name)
        return Command.parse(found) if found else None

    def withdraw(self, command: Command) -> bool:
        """Delete a Command, and return whether our delete removed it. Volcano acts only after a delete of its own."""
        # Client.delete counts a NotFound after a lost reply as its own success, which is too hopeful here.
        options = {"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": command.uid}}
        path = COMMANDS.path(command.namespace, command.name)
        try:
            self._client.transport.call(Request("DELETE", path, "withdraw the Command", body=options))
        except (NotFoundError, ConflictError):
            return False
        return True

    def claim(self, job: Job, token: str, still_wanted: Callable[[Job], bool]) -> Job | None:
        """The job with our claim on it. None if it is gone, or changed so that the claim is no longer wanted."""

        def change(current: Job) -> Json | None:
            claim = Claim(self.run_id, current.retry_count, self._client.now())
            return claim_patch(token, claim) if claim_on(current, token) is None and still_wanted(current) else None

        claimed = self._update(job, change)
        if claimed is None:
            return None
        claim = claim_on(claimed, token)
        return claimed if claim and claim.run_id == self.run_id else None

    def release(self, job: Job, token: str, *run_ids: str) -> None:
        """Make a token usable again that one of these runs claimed, unless the job has restarted since."""

        def change(current: Job) -> Json | None:
            claim = claim_on(current, token)
            unused = claim and claim.run_id in run_ids and claim.retry_count == current.retry_count
            return claim_patch(token, None) if unused else None

        fresh = self._client.get(VOLCANO_JOBS, *job.key)
        if fresh and (current := Job.parse(fresh)).uid == job.uid:
            self._update(current, change)

    def _update(self, job: Job, change: Callable[[Job], Json | None]) -> Job | None:
        """Patch the job with what `change` makes of it, and return it as stored. None if it is gone."""
        identity = {"namespace": job.namespace, "name": job.name, "uid": job.uid}
        stub = {"metadata": {**identity, "resourceVersion": job.resource_version}}
        result = self._client.update(VOLCANO_JOBS, stub, lambda obj: change(job if obj is stub else Job.parse(obj)))
        if result is stub:
            return job
        return Job.parse(result) if result else None
