import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.task.diffs import diff_of, full_diff


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        (None, {"spec": {"minMember": 4}, "queue": "a"}, "+ X: queue=a minMember=4"),
        ({"queue": "a"}, None, "- X"),
        ({"labels": {"a": "1", "b": "2", "c": "3"}}, {"labels": {"a": "1", "b": "", "d": "4"}}, "~ X: b=2-> d=4 -c"),
        (None, {"flavors": {"cpu": "spot"}, "usage": {"cpu": "2"}}, "+ X: flavors.cpu=spot usage.cpu=2"),
        ({"phase": "Running"}, {"phase": "a\nb\x1b"}, r"~ X: phase=Running->a\nb\x1b"),
        (None, {}, "+ X"),
    ],
)
def test_an_object_takes_one_line(before, after, line):
    sides = ({"same": {"a": 1}} | ({} if side is None else {"X": side}) for side in (before, after))
    assert diff_of(*sides)["prepared"] == f"{line}\n"


def test_a_long_line_is_cut_and_the_full_form_is_not():
    diff = diff_of({}, {"X": {f"label-{n}": "value" for n in range(100)}})
    assert len(diff["prepared"]) < 170
    assert diff["prepared"].endswith("=value ...\n")
    assert full_diff(diff["before"], diff["after"]).count('\n+  "label-') == 100
