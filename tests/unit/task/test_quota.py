import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.task.quota import split_quota

ROWS = {
    "cpu": ("cpu", "1", "2", "8"),
    "still cpu": ("cpu", "1", "1", "8"),
    "no cpu": ("cpu", "0", "0", "8"),
    "memory over": ("memory", "0", "2Ti", "2047Gi"),
    "gpu": ("nvidia.com/gpu", "0", "8", "8"),
    "still tpu": ("google.com/tpu", "4", "4", "8"),
    "no gpu": ("amd.com/gpu", "0", "0", "8"),
    "gpu over": ("nvidia.com/gpu", "9", "9", "8"),
}


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (list(ROWS), ["gpu over", "memory over", "gpu", "still tpu"]),
        (["no gpu", "no cpu", "still cpu", "cpu"], ["cpu", "still cpu"]),
        (["no cpu"], []),
    ],
)
def test_overruns_and_accelerators_come_first_and_the_rest_is_folded(given, shown):
    fields = ("name", "resource", "before", "after", "nominal")
    first, folded = split_quota(dict(zip(fields, (name, *ROWS[name]), strict=True)) for name in given)
    assert [row["name"] for row in first] == shown
    assert sorted(row["name"] for row in first + folded) == sorted(given)
