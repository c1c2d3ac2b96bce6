import pytest
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.state import Cluster, Fleet, Run, Status
from ansible_collections.batchops.scheduling.plugins.plugin_utils.roles import roles_tagged


def tally(changes=1, *, failed=False, dry_run=True):
    return {"gang": {"failed": failed, "dry_run": dry_run, "changes": changes}}


def planned(host, changes=1, *, failed=False, applied=None, **more):
    tallies = {"plan": tally(changes, failed=failed)} | ({} if applied is None else {"apply": applied})
    return Cluster(host, ["gang"], tallies=tallies, **more)


def rollout(*clusters, serial=("1",), check=False):
    hosts = [cluster.host for cluster in clusters]
    return Fleet(Run(hosts, ["gang"], rollout=True, check=check, serial=list(serial)), list(clusters))


def test_the_canary_is_the_first_cluster_that_will_change():
    fleet = rollout(
        planned("same", 0),
        Cluster("idle"),
        planned("broken", failed=True, optional=True),
        planned("dry", plan_only=["gang"]),
        *map(planned, "abc"),
        serial=["1", "100%"],
    )
    assert fleet.waves == [["a"], ["b", "c"]]
    assert [host for host in fleet.run.hosts if fleet.may_apply(host)] == ["a"]


@pytest.mark.parametrize(
    "last",
    [
        planned("z", failed=True),
        planned("z", task_error="undefined variable"),
        planned("z", drift_error="drift", optional=True),
        Cluster("z", ["gang"], connection_error="no reply"),
        Cluster("z", ["gang"], tallies={"plan": {}}),
        Cluster("z", ["gang"]),
        Cluster("z", inventory_error="names no cluster", optional=True),
    ],
)
def test_nothing_is_applied_without_a_good_plan_everywhere(last):
    fleet = rollout(planned("a"), last)
    assert fleet.waves == []
    assert not fleet.may_apply("a")


def test_check_mode_shows_the_waves_and_applies_none():
    fleet = rollout(planned("a"), check=True)
    assert fleet.waves == [["a"]]
    assert not fleet.may_apply("a")


@pytest.mark.parametrize(
    ("applied", "goes_on"), [(tally(dry_run=False), True), (tally(failed=True, dry_run=False), False), ({}, False)]
)
def test_a_wave_waits_for_every_earlier_one_even_if_it_was_optional(applied, goes_on):
    fleet = rollout(planned("a", applied=applied, optional=True), planned("b"), planned("c"))
    assert fleet.waves == [["a"], ["b"], ["c"]]
    assert (fleet.may_apply("b"), fleet.may_apply("c")) == (goes_on, False)
    assert fleet.status(fleet.cluster("a")) == (Status.CHANGED if goes_on else Status.FAILED)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("1", "https://a"), ("1", "https://b"), True),
        (("1", "https://gateway"), ("2", "https://gateway"), False),
        (("1", "https://a"), ("", "https://a"), True),
        (("", "https://a"), ("", "https://b"), False),
        (("", ""), ("", ""), False),
    ],
)
def test_the_same_cluster(first, second, same):
    fleet = rollout(planned("a", uid=first[0], server=first[1]), planned("b", uid=second[0], server=second[1]))
    assert list(fleet.inventory_errors) == (["a", "b"] if same else [])


@pytest.mark.parametrize(
    ("only", "skip", "left"),
    [(["all"], [], "ab"), (["a"], [], "a"), (["all"], ["a"], "b"), (["tagged"], [], "ab"), (["typo"], [], "")],
)
def test_tags(only, skip, left):
    assert roles_tagged("ab", only, skip) == list(left)
