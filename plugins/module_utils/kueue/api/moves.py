"""The mark `moving`, which a Workload has while it is between two queues or is being mended."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...kube.objects import Json
from . import marks


@dataclass(frozen=True, slots=True)
class MoveRecord:
    # The LocalQueue that the Workload came from.
    origin: str
    # By LocalQueue, the admission that it has there.
    admissions: dict[str, Json]
    # By pod set, the topologyRequest that it is to get. Release 1.1.0 wrote none.
    requests: dict[str, Json] = field(default_factory=dict)

    @classmethod
    def read(cls, annotations: Mapping[str, str]) -> MoveRecord | None:
        shape = {"from": str, "admissions": dict, "requests": dict}
        content = marks.decode(annotations, marks.MOVING, shape, {"requests": {}})
        if content is None:
            return None
        return cls(content["from"], content["admissions"], content["requests"])

    def encode(self) -> str:
        content: Json = {"from": self.origin, "admissions": self.admissions}
        if self.requests:
            content["requests"] = self.requests
        return marks.encode(content)
