from collections import Counter

from tests.integration.gang.scene import counts, training_job

JOBS = 1000


def test_a_thousand_jobs_cost_their_writes_and_a_few_pages(api, cluster, ns, run_module):
    api.create_all(training_job(ns, f"job-{n}") | {"status": None} for n in range(JOBS))
    for expected, writes in (("created", {"create": JOBS}), ("unchanged", {})):
        mark = cluster.audit_mark()
        result = run_module("podgroup", namespaces=[ns], qps=0)
        verbs = Counter(event["verb"] for event in cluster.requests_since(mark))
        assert counts(result) == {expected: JOBS}
        assert verbs.pop("list") + verbs.pop("get") < 20
        assert verbs == writes
        assert len(result["text"]) < 40
        assert len(result["report"]["warnings"]) < 3
