import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.labels.index import SelectorIndex
from ansible_collections.batchops.scheduling.plugins.module_utils.labels.plan import PodSelection, plan

from sandbox import objects as make

QUEUE = "kueue.x-k8s.io/queue-name"


def edit_for(wanted, overwrite, phase="Running"):
    selections = [PodSelection.parse({"labels": labels}, "", overwrite=overwrite, absent=False) for labels in wanted]
    index = SelectorIndex((["ns"], each.selector, each) for each in selections)
    return plan(make.pod("ns", "pod", {"team": "a"}, status={"phase": phase}), index)


@pytest.mark.parametrize(
    ("wanted", "overwrite", "phase", "outcome", "code"),
    [
        ([{"team": "a"}], False, "Running", "unchanged", None),
        ([{"team": None}], False, "Running", "updated", None),
        ([{"team": "b"}], False, "Running", "failed", "value_differs"),
        ([{"team": "b"}], True, "Running", "updated", None),
        ([{"new": "1"}, {"new": "2"}], True, "Running", "failed", "selections_disagree"),
        ([{QUEUE: "q"}], True, "Running", "failed", "kueue_key"),
        ([{QUEUE: "q"}], False, "Succeeded", "updated", None),
    ],
)
def test_what_becomes_of_a_pod(wanted, overwrite, phase, outcome, code):
    edit = edit_for(wanted, overwrite, phase)
    assert (edit.outcome, edit.reason and str(edit.reason.code)) == (outcome, code)
    assert bool(edit.after) == (outcome == "updated")


@pytest.mark.parametrize(
    ("wanted", "message"),
    [([{"kueue.x-k8s.io/managed": "true"}], "Use kueue_import"), ([{"a": "1"}, {"a": "2"}], "Two selections")],
)
def test_a_refused_pod_gets_advice_and_no_patch(wanted, message):
    edit = edit_for(wanted, overwrite=True)
    assert (edit.outcome, edit.after) == ("failed", {})
    assert message in str(edit.reason)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"a b": "c"}}, "not a valid key"),
        ({"labels": {"a": 7}}, "Put it in quotes"),
        ({"labels": {"a": "b"}, "where": "spec.["}, "is not valid"),
        ({"labels": {"a": "b"}, "label_selector": "a in b"}, "Write it as for kubectl"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(Failure, match=message):
        PodSelection.parse(options, "", overwrite=False, absent=False)
