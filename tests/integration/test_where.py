"""Each module that takes a `where` refuses one that blows up, and writes nothing."""

import pytest

from sandbox import objects as make


@pytest.mark.parametrize("start", ["[@]", "spec.containers"])
@pytest.mark.parametrize("module", ["kueue_import", "pod_labels"])
def test_a_where_without_bound_is_refused(cluster, api, ns, run_module, module, start):
    api.create_all([make.flavor(ns), make.cluster_queue(ns, {ns: {"cpu": "8"}}), make.local_queue(ns, "main", ns)])
    api.create_all(make.pod(ns, f"p{n}") for n in range(3))
    where = start + "|[@,@][]" * 40
    options = {
        "kueue_import": {"rules": [{"match": {"where": where}, "toLocalQueue": "main"}], "dry_run": False},
        "pod_labels": {"where": where, "labels": {"a": "b"}},
    }
    mark = cluster.audit_mark()
    result = run_module(module, namespaces=[ns], **options[module])
    assert result["failed"]
    assert "does too much work" in result["msg"]
    assert cluster.writes_since(mark) == []
