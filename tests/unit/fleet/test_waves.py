import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.waves import DEFAULT_SERIAL, parse_serial, split


@pytest.mark.parametrize(
    ("serial", "count", "sizes"),
    [
        (DEFAULT_SERIAL, 50, [1, 12, 37]),
        (DEFAULT_SERIAL, 3, [1, 1, 1]),
        (DEFAULT_SERIAL, 0, []),
        (2, 5, [2, 2, 1]),
        ("100%", 4, [4]),
        ("1,50%", 6, [1, 3, 2]),
        ('[1, "50%"]', 6, [1, 3, 2]),
    ],
)
def test_sizes(serial, count, sizes):
    hosts = [f"c{n}" for n in range(count)]
    waves = split(hosts, parse_serial(serial))
    assert [len(wave) for wave in waves] == sizes
    assert [host for wave in waves for host in wave] == hosts


@pytest.mark.parametrize("serial", [0, -1, "", [], "0%", "101%", "half", [1, None], 0.25, True, {"a": 1}])
def test_a_slip_is_not_taken_for_all_at_once(serial):
    with pytest.raises(Failure, match=r"batchops_serial is .* Give numbers from 1"):
        parse_serial(serial)
