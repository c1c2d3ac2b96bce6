"""Explanations, over a fleet."""

from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.metrics import render_metrics
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.overview import ClusterView
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.state import Status
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.summary import render_summary
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.terminal import render_terminal

from tests.unit.fleet.sample import overview, report


def explained(host, *verdicts, submitted):
    document = report([("Job", "ml", f"train-{n}", verdict, "Why.") for n, verdict in enumerate(verdicts)])
    for entry in document["objects"]:
        entry["verdict"] = entry["outcome"]
    return ClusterView(
        host, Status.UNCHANGED, reports={"kueue_explain": document | {"submitted": submitted, "changes": 0}}
    )


def test_one_table_says_where_a_job_would_start():
    verdicts = {"a": "waits", "b": "starts", "c": "never", "d": "starts"}
    fleet = overview(*(explained(host, verdict, submitted=False) for host, verdict in verdicts.items()))
    assert render_terminal(fleet, with_table=True)[-4:] == [
        "  WORK            VERDICT  CLUSTERS",
        "  Job ml/train-0  starts   b, d",
        "  Job ml/train-0  waits    a",
        "  Job ml/train-0  never    c",
    ]
    assert "waiting_work" not in render_metrics(fleet)


def test_waiting_work_joins_the_summary_and_the_metrics():
    fleet = overview(explained("a", "waits", "waits", "never", submitted=True), explained("b", submitted=True))
    assert "- **Waiting:** 1 never, 2 waits" in render_summary(fleet)
    assert "Changes to objects" not in render_summary(fleet)
    metrics = render_metrics(fleet).splitlines()
    assert 'batchops_waiting_work{cluster="a",verdict="waits"} 2' in metrics
    assert 'batchops_waiting_work{cluster="b",verdict="never"} 0' in metrics
