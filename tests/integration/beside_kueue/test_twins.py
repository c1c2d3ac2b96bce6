"""Nothing stops the day after an import: Kubernetes' own kinds fare as they do in a namespace that was left alone."""

import os

import pytest

from tests.support.real_kueue import RealManager, real_kueue
from tests.support.stand_in.manager import stand_in_kueue
from tests.support.twins.day import Day
from tests.support.twins.site import Site

SEEDS = range(int(os.environ.get("BATCHOPS_TWIN_RUNS", "2")))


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
