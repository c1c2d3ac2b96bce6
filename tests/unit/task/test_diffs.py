import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.task.diffs import diff_of, full_diff

from sandbox import objects as make


def quota(**gpus):
    group = make.resource_group({flavor: {"cpu": "9", "nvidia.com/gpu": count} for flavor, count in gpus.items()})
    return {"spec": {"resourceGroups": [group]}}


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        (None, {"spec": {"minMember": 4}, "queue": "a"}, "+ X: queue=a minMember=4"),
        ({"queue": "a"}, None, "- X"),
        ({"labels": {"a": "1", "b": "2", "c": "3"}}, {"labels": {"a": "1", "b": "", "d": "4"}}, "~ X: b=2-> d=4 -c"),
        (None, {"flavors": {"cpu": "spot"}, "usage": {"cpu": "2"}}, "+ X: flavors.cpu=spot usage.cpu=2"),
        ({"phase": "Running"}, {"phase": "a\nb\x1b"}, r"~ X: phase=Running->a\nb\x1b"),
        (None, {}, "+ X"),
        (quota(l4="4", a100="8"), quota(l4="4", a100="12"), "~ X: a100.nvidia.com/gpu.nominalQuota=8->12"),
        (quota(l4="4", a100="8"), quota(a100="8", l4="4"), "~ X: flavors=l4,a100->a100,l4"),
        (
            quota(l4="4"),
            quota(l4="4", t4="2"),
            "~ X: flavors=l4->l4,t4 t4.cpu.nominalQuota=9 t4.nvidia.com/gpu.nominalQuota=2",
        ),
        ({}, {"checks": [{"name": "a"}]}, "~ X: a.name=a"),
        ({"env": [{"name": "a"}]}, {"env": []}, "~ X: env=a->[] -a.name"),
        ({}, {"env": [{"name": "a"}, {"name": "a"}]}, '~ X: env=[{"name":"a"},{"name":"a"}]'),
        (
            None,
            {"labels": {"scheduling.batchops.io/created-by": "us"}, "spec": {"nodeLabels": {"gpu": "l4"}}},
            "+ X: gpu=l4 scheduling.batchops.io/created-by=us",
        ),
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
