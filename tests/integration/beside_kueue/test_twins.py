"""Nothing stops the day after an import: Kubernetes' own kinds fare as they do in a namespace that was left alone."""

import os

import pytest

from tests.support.real_kueue import RealManager, real_kueue
from tests.support.scene import GPU
from tests.support.stand_in.manager import stand_in_kueue
from tests.support.twins import leaving, steps, turnover
from tests.support.twins.day import Day
from tests.support.twins.owners import Deployment, Job
from tests.support.twins.site import Site

SEEDS = range(int(os.environ.get("BATCHOPS_TWIN_RUNS", "1")))


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(stand_in_kueue, id="stand_in", marks=pytest.mark.xdist_group("twins")),
        pytest.param(real_kueue, id="real", marks=pytest.mark.xdist_group("real-twins")),
    ],
)
def site(request, tmp_path_factory):
    """A cluster of its own, since its scheduler and kubelet would start the pods that other tests keep pending."""
    with request.param(tmp_path_factory.mktemp("twins")) as kueue:
        kueue.run_with_controllers(waitForPodsReady={"timeout": "30m"})
        site = Site(kueue)
        yield site
        site.journal.stop()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_day_goes_as_it_would_have_without_us(site, seed):
    Day(site, seed, has_topology=isinstance(site.kueue, RealManager)).live()


def test_the_gpus_stay_under_quota_through_three_turnovers_and_leave_with_nothing_stopped(site, tmp_path):
    if not isinstance(site.kueue, RealManager) and "BATCHOPS_TWIN_RUNS" not in os.environ:
        pytest.skip("beside the stand-in, it runs only when BATCHOPS_TWIN_RUNS is set")
    with turnover.gpu_pair(site) as pair:
        steps.start(pair)
        assert turnover.coverage(pair) == 0
        variables = turnover.roll_out(pair, tmp_path)
        for _ in range(3):
            turnover.turn_over(pair)
            assert turnover.coverage(pair) >= turnover.LEAST_COVERAGE
        mark = site.cluster.audit_mark()
        least = {
            "kueue_survey_namespaces": [pair.migrated.ns],
            "kueue_survey_min_coverage": {GPU: turnover.LEAST_COVERAGE},
        }
        turnover.play(pair, "playbooks/rollout.yml", *variables, **least)
        assert site.cluster.writes_since(mark) == []

        back_out = ("playbooks/backout.yml", *variables)
        with leaving.with_full_queues(pair, [Job("late", size=1), Deployment("new", size=1)]):
            turnover.play(pair, *back_out, kueue_backout_dry_run=False)
        mark = site.cluster.audit_mark()
        turnover.play(pair, *back_out, kueue_backout_dry_run=False)
        assert site.cluster.writes_since(mark) == []
        steps.lose_a_pod(pair, pair.owners)
        assert turnover.coverage(pair) == 0
