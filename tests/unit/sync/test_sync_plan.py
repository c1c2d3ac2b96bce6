import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Trouble
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.resources import Resource
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.desired import Desired
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.plan import Claim, Rules, Verdict, plan

THINGS = Resource("example.com", "v1", "things", "Thing")


def claim(uid="a", need=None, size=1):
    owner = {"kind": "Job", "uid": uid, "controller": True} if uid else {}
    return Claim("ns", "name", owner, need or Desired([owner] if uid else [], {"spec.size": size}))


def live(uid="a", size=1, maker="test", **metadata):
    obj = claim(uid, size=size).need.new_object("ns", "name", maker)
    return {("ns", "name"): obj | {"metadata": obj["metadata"] | metadata}}


@pytest.mark.parametrize(
    ("need", "existing", "rules", "outcome", "reason"),
    [
        (None, {}, {}, "created", ""),
        (None, live(), {}, "unchanged", ""),
        (None, live(size=2), {}, "updated", "spec.size"),
        (None, live(size=2, maker="other"), {}, "updated", "spec.size"),
        (None, live(deletionTimestamp="now"), {}, "skipped", "is being deleted"),
        (None, live("b"), {}, "failed", "belongs to another owner, of kind Job"),
        (None, live(None), {}, "failed", "exists and has no owner"),
        (
            None,
            {},
            {"objection": lambda before, after: Trouble.ERROR(message=f"{before} to {after['spec']}")},
            "failed",
            "None to {'size': 1}",
        ),
        (None, live(), {"absent": True}, "deleted", "The state is absent."),
        (None, live(None), {"absent": True}, "unchanged", "There is no Thing to delete."),
        (None, live(maker="other"), {"absent": True}, "skipped", "not ours to delete"),
        (Verdict.OBSOLETE, live(), {}, "deleted", ""),
        (Verdict.OBSOLETE, live(), {"prune": False}, "skipped", "prune is off"),
        (Verdict.LEAVE, live(), {}, "skipped", ""),
        (Verdict.BROKEN, live(), {}, "failed", ""),
    ],
)
def test_one_claim(need, existing, rules, outcome, reason):
    [step] = plan([claim(need=need)], existing, Rules(THINGS, "test", **rules))
    assert step.outcome == outcome
    assert reason in str(step.reason) if reason else step.reason is None


@pytest.mark.parametrize(
    ("second", "existing", "outcomes"),
    [
        (claim("b"), {}, {"a": "created", "b": "failed"}),
        (claim("b"), live("b"), {"a": "failed", "b": "unchanged"}),
        (claim("b", Verdict.OBSOLETE), live("b"), {"a": "created", "b": "deleted"}),
    ],
)
def test_a_contested_name_stays_with_its_holder_or_goes_to_the_first(second, existing, outcomes):
    steps = plan([claim("a"), second], existing, Rules(THINGS, "test"))
    assert {step.claim.owner["uid"]: step.outcome for step in steps} == outcomes
