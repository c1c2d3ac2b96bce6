"""The record, on a job, of each token that has restarted it.

A token is claimed before its Command is sent, so a crash can lose a restart but never repeat one. Each restart spends
a retry, so maxRetry bounds the number of records.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime

from ..kube.objects import PREFIX, Json, format_time, parse_time
from .job import Job


@dataclass(frozen=True, slots=True)
class Claim:
    run_id: str
    # The job's count when it was claimed. A higher one shows that the restart has happened.
    retry_count: int
    time: datetime


def claim_key(token: str) -> str:
    return f"{PREFIX}restart-{hashlib.sha256(token.encode()).hexdigest()[:32]}"


def claim_on(job: Job, token: str) -> Claim | None:
    if (text := job.marks.get(claim_key(token))) is None:
        return None
    try:
        record = json.loads(text)
        return Claim(str(record["run"]), int(record["retryCount"]), parse_time(record["time"]).astimezone(UTC))
    except (ValueError, KeyError, TypeError):
        # Whatever became of the record, the token is spent.
        return Claim("", -1, datetime.fromtimestamp(0, UTC))


def claim_patch(token: str, claim: Claim | None) -> Json:
    """None releases the token."""
    record = claim and {"run": claim.run_id, "retryCount": claim.retry_count, "time": format_time(claim.time)}
    return {"metadata": {"annotations": {claim_key(token): record and json.dumps(record, separators=(",", ":"))}}}
