"""The record, on a job, of each token that has restarted it.

A token is claimed before its Command is sent, so a crash can lose a restart but never repeat one. Each restart spends
a retry, so maxRetry bounds the number of records.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime

from ...kube.objects import PREFIX, Json, format_time, parse_time
from ..model.job import Job

_KEY_PREFIX = f"{PREFIX}restart-"


@dataclass(frozen=True, slots=True)
class Claim:
    run_id: str
    # The job's count when it was claimed. A higher one shows that the restart has happened.
    retry_count: int
    time: datetime


def claim_key(token: str) -> str:
    return f"{_KEY_PREFIX}{hashlib.sha256(token.encode()).hexdigest()[:32]}"


def claim_on(job: Job, token: str) -> Claim | None:
    text = job.annotations.get(claim_key(token))
    return None if text is None else _parse(text)


def claims_on(job: Job) -> list[Claim]:
    return [_parse(text) for key, text in job.annotations.items() if key.startswith(_KEY_PREFIX)]


def _parse(text: str) -> Claim:
    try:
        record = json.loads(text)
        return Claim(str(record["run"]), int(record["retryCount"]), parse_time(record["time"]).astimezone(UTC))
    except (ValueError, KeyError, TypeError, OverflowError):
        # Whatever became of the record, the token is spent.
        return Claim("", -1, datetime.fromtimestamp(0, UTC))


def claim_patch(token: str, claim: Claim | None) -> Json:
    """The patch that records a claim on a token, or with None releases the token."""
    text = None
    if claim:
        record = {"run": claim.run_id, "retryCount": claim.retry_count, "time": format_time(claim.time)}
        text = json.dumps(record, separators=(",", ":"))
    return {"metadata": {"annotations": {claim_key(token): text}}}
