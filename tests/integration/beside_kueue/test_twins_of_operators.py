"""Nothing stops the day after an import of an operator's kind, beside that operator and the real Kueue."""

from contextlib import ExitStack, contextmanager

import pytest

from tests.support.real_kueue import real_kueue
from tests.support.routing import EVERY_KIND, route
from tests.support.scene import BACKOUT
from tests.support.twins import leaving, migration, operated, steps
from tests.support.twins.operators import Operators, operators_folder
from tests.support.twins.pair import Pair
from tests.support.twins.site import Site

pytestmark = pytest.mark.xdist_group("real-operators")

JOBS = [
    operated.JobSet,
    operated.TrainJob,
    operated.PyTorchJob,
    operated.TFJob,
    operated.XGBoostJob,
    operated.PaddleJob,
    operated.JAXJob,
    operated.MPIJob,
    operated.RayCluster,
    operated.RayJob,
    operated.AppWrapper,
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    operators_folder()
    with real_kueue(tmp_path_factory.mktemp("operators")) as kueue:
        kueue.run_with_controllers()
        kueue.run_with_all_kinds("deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset")
        site = Site(kueue)
        yield site
        site.journal.stop()


@pytest.fixture(scope="module")
def operators(site):
    with ExitStack() as stack:
        yield Operators(site, stack)


@pytest.fixture
def imported(site, operators):
    """Gives twins with this owner, after the import. At the end the import is undone."""

    @contextmanager
    def twins(owner, **options):
        operators.require(*owner.programs)
        with Pair(site, [owner], future_work=True, **options) as pair:
            steps.start(pair)
            migration.run_import(pair)
            yield pair
            migration.undo(pair)

    return twins


@pytest.mark.parametrize("kind", JOBS)
def test_a_job_outlives_a_lost_pod_an_eviction_and_a_change_of_queue(imported, kind):
    job = kind("job")
    with imported(job) as pair:
        steps.lose_a_pod(pair, [job])
        steps.apply_from_git(pair, [job])
        steps.evict_and_return(pair, [job])
        migration.run_import(pair, "a second import")
        migration.undo(pair)
        migration.import_elsewhere(pair)
        steps.evict_and_return(pair, [job])


@pytest.mark.parametrize("kind", JOBS)
def test_a_job_on_a_topology_aware_flavor_returns_after_an_eviction(imported, kind):
    job = kind("job")
    # There Kueue 0.20 stops an AppWrapper each time that it has started it, so an import may leave that out.
    job.is_imported = kind is not operated.AppWrapper
    with imported(job, on_topology=True) as pair:
        steps.evict_and_return(pair, [job])
        migration.run_import(pair, "a second import")


@pytest.mark.parametrize(("kind", "by"), [(operated.PyTorchJob, +1), (operated.MPIJob, +1), (operated.RayCluster, -1)])
def test_a_job_returns_after_an_edit_of_its_pod_sets(imported, kind, by):
    """The RayCluster shrinks: if a worker goes just after KubeRay has made it, KubeRay makes none for five minutes."""
    job = kind("job")
    with imported(job) as pair:
        steps.edit_pod_sets(pair, [job], by)


def test_an_elastic_pytorch_job_keeps_its_workers_when_it_is_scaled(imported):
    job = operated.ElasticPyTorchJob("elastic")
    with imported(job) as pair:
        steps.scale(pair, [job], +1)
        migration.run_import(pair, "a second import")
        steps.scale(pair, [job], -1)


def test_a_ray_service_serves_on_through_edits(imported):
    service = operated.RayService("serve")
    with imported(service) as pair:
        steps.commit_new_image(service)
        steps.apply_from_git(pair, [service])
        migration.run_import(pair, "a second import")
        steps.lose_a_pod(pair, [service])


@pytest.mark.parametrize("on_topology", [False, True], ids=["flat", "topology"])
@pytest.mark.parametrize("restart_policy", ["RecreateGroupOnPodRestart", "None"])
def test_a_leader_worker_set_is_mended_scaled_and_rolled(imported, restart_policy, on_topology):
    groups = operated.LeaderWorkerSet("groups", restart_policy)
    with imported(groups, on_topology=on_topology) as pair:
        steps.replace_a_worker(pair, groups)
        steps.scale(pair, [groups], +1)
        migration.run_import(pair, "a second import")
        steps.lose_a_pod(pair, [groups])
        steps.evict_and_return(pair, [groups])
        steps.scale(pair, [groups], -1)
        migration.run_import(pair, "a third import")
        steps.commit_new_image(groups)
        steps.apply_from_git(pair, [groups])


@pytest.mark.parametrize("kind", [*JOBS, operated.RayService])
def test_a_routed_job_leaves_kueue_whether_it_runs_or_waits(site, operators, kind):
    operators.require(*kind.programs)
    running, waiting = kind("runs"), kind("waits")
    with Pair(site, [running]) as pair:
        if kind is operated.TrainJob:
            pair.api.create_all(each.runtime(pair.migrated) for each in (running, waiting))
        route(pair.scene, kinds=["all"], accept_risks=["resize"], constants=EVERY_KIND)
        steps.start(pair)
        with leaving.with_full_queues(pair, [waiting]):
            pair.scene.succeed(**BACKOUT, constants={"kueue.apply.protocol.retirement.LONGEST_LAG_SECONDS": 3})
        pair.scene.assert_settled(**BACKOUT)
        steps.lose_a_pod(pair, [running, waiting])
