import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.labels.index import SelectorIndex
from ansible_collections.batchops.scheduling.plugins.module_utils.labels.plan import PodSelection, plan

from sandbox import objects as make

QUEUE = "kueue.x-k8s.io/queue-name"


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
    selections = [PodSelection.parse({"labels": labels}, "", overwrite=overwrite, absent=False) for labels in wanted]
    index = SelectorIndex((["ns"], each.selector, each) for each in selections)
    edit = plan(make.pod("ns", "pod", {"team": "a"}, status={"phase": phase}), index)
    assert (edit.outcome, edit.reason and str(edit.reason.code)) == (outcome, code)
    assert bool(edit.after) == (outcome == "updated")
