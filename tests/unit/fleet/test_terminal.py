import pytest
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.overview import ClusterView, overview_of
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.state import Cluster, Fleet, Run, Status
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.terminal import render_terminal

from tests.unit.fleet import sample


def test_quiet_clusters_share_a_row_and_no_other_is_cut():
    def cluster(host, status, outcome):
        report = sample.report([("Pod", "ml", "a", outcome)], dry_run=True)
        return ClusterView(host, status, reports={"kueue_import": report})

    quiet = [cluster(f"q{n}", Status.UNCHANGED, "unchanged") for n in range(30)]
    drifted = [cluster(f"d{n}", Status.PLANNED, "imported") for n in range(20)]
    rows = [" ".join(line.split()) for line in render_terminal(sample.overview(*quiet, *drifted), with_table=True)[4:]]
    assert rows == [*(f"d{n} planned 1 would import 1" for n in range(20)), "30 clusters unchanged 0 30 unchanged"]


@pytest.mark.parametrize(
    ("run", "plan_only", "tally", "advice"),
    [
        ({"rollout": True, "check": True}, [], {}, "To make these changes, run it without --check."),
        ({"rollout": True}, ["kueue_import"], {}, "To make these changes, run it with kueue_import_dry_run=false."),
        ({}, ["kueue_import"], {}, "To make these changes, run it with kueue_import_dry_run=false."),
        ({"check": True}, [], {}, "To make these changes, run it without --check."),
        ({"rollout": True}, [], {}, ""),
        ({"check": True}, [], {"changes": 0}, ""),
        ({}, [], {"dry_run": False}, ""),
        ({}, [], {"failed": True}, "Correct the errors, and run it again."),
    ],
)
def test_what_to_do(run, plan_only, tally, advice):
    done = {"kueue_import": {"failed": False, "dry_run": True, "changes": 1} | tally}
    cluster = Cluster("eu", ["kueue_import"], plan_only, tallies={"plan" if run.get("rollout") else "run": done})
    fleet = Fleet(Run(["eu"], ["kueue_import"], **run), [cluster])
    assert overview_of(fleet, {"eu": {}}, sample.NOW).advice == advice
    warned = {"eu": {"kueue_import": sample.report([], warnings=["Preemption is on."])}}
    assert overview_of(fleet, warned, sample.NOW).advice == f"Read the warnings. {advice}".strip()
