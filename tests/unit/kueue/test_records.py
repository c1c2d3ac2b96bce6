"""What is stored on clusters. These bytes are those of earlier releases."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.records import (
    AddedRecord,
    FutureWorkRecord,
    HoldRecord,
    MoveRecord,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.reasons.writing import WriteRefusal


@pytest.mark.parametrize(
    ("record", "name", "stored"),
    [
        (AddedRecord({"a": "b"}, {}), "added", '{"annotations":{},"format":1,"labels":{"a":"b"}}'),
        (HoldRecord("r", "None"), "hold", '{"format":1,"previous":"None","run":"r"}'),
        (HoldRecord("r", None), "hold", '{"format":1,"previous":null,"run":"r"}'),
        (MoveRecord("q", {"q": {}}), "moving", '{"admissions":{"q":{}},"format":1,"from":"q"}'),
        (MoveRecord("q", {}, {"m": {}}), "moving", '{"admissions":{},"format":1,"from":"q","requests":{"m":{}}}'),
        (FutureWorkRecord({}, {}, None), "future-work", '{"before":{},"format":1,"frozen":null,"labels":{}}'),
    ],
)
def test_a_record_is_stored_and_read_back(record, name, stored):
    assert record.encode() == stored
    assert type(record).read({f"scheduling.batchops.io/{name}": stored}) == record
    assert type(record).read({"other": stored}) is None


@pytest.mark.parametrize(
    "stored",
    [
        "",
        "[]",
        "[" * 9999,
        '{"format":2,"run":"r","previous":null}',
        '{"format":1,"run":7,"previous":null}',
        '{"format":1}',
    ],
    ids=lambda stored: stored[:20],
)
def test_an_edited_or_newer_record_is_refused(stored):
    with pytest.raises(Failure) as refusal:
        HoldRecord.read({HoldRecord.key: stored})
    assert refusal.value.reason == WriteRefusal.UNREADABLE_RECORD(key="scheduling.batchops.io/hold")
