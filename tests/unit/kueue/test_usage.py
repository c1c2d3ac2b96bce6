from fractions import Fraction

from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.usage import charged, requests_of
from hypothesis import given
from hypothesis import strategies as st

millis = st.integers(0, 8000)


def container(amount, sidecar=False):
    return {"resources": {"requests": {"cpu": f"{amount}m"}}, **({"restartPolicy": "Always"} if sidecar else {})}


@given(st.lists(st.tuples(millis, st.booleans()), max_size=5), st.lists(millis, min_size=1, max_size=4), millis)
def test_the_charge_is_the_peak_over_the_pods_life(inits, mains, overhead):
    running, moments = [], []
    for amount, sidecar in inits:
        running.append(amount)
        moments.append(sum(running))
        if not sidecar:
            running.pop()
    moments.append(sum(running + mains))
    spec = {
        "initContainers": [container(*init) for init in inits],
        "containers": [container(amount) for amount in mains],
        "overhead": {"cpu": f"{overhead}m"},
    }
    assert charged(requests_of(spec, [], {}), (), []) == {"cpu": Fraction(max(moments) + overhead, 1000)}


@given(st.fractions(0, 1000))
def test_rounding_is_up_and_by_less_than_one_step(amount):
    rounded = charged({"cpu": amount, "memory": amount}, (), [])
    assert 0 <= rounded["cpu"] - amount < Fraction(1, 1000)
    assert 0 <= rounded["memory"] - amount < 1
    assert (rounded["cpu"] * 1000).denominator == rounded["memory"].denominator == 1


def test_a_template_gets_its_defaults_in_kueues_order():
    ranges = [{"spec": {"limits": [{"type": "Container", "default": {"memory": "8"}, "defaultRequest": {"cpu": "1"}}]}}]
    spec = {"runtimeClassName": "vm", "containers": [{"resources": {"limits": {"cpu": "4", "gpu": "2"}}}]}
    assert requests_of(spec, ranges, {"vm": {"memory": "1"}}) == {"cpu": 1, "memory": 9, "gpu": 2}


def test_pod_level_requests_replace_only_cpu_and_memory():
    spec = {
        "resources": {"requests": {"cpu": "3"}},
        "containers": [{"resources": {"requests": {"cpu": "1", "gpu": "1"}}}],
    }
    assert requests_of(spec, [], {}) == {"cpu": 3, "gpu": 1}


def test_transformations():
    requests = {
        name: Fraction(amount) for name, amount in {"cpu": 2, "vgpu": 3, "vmem": 4, "x.io/nic": 1, "credits": 1}.items()
    }
    rules = [
        {"input": "vmem", "strategy": "Replace", "multiplyBy": "vgpu", "outputs": {"total": "2"}},
        {"input": "cpu", "outputs": {"credits": "-5", "total": "500m"}},
        {"input": "x.io/nic", "outputs": {"total": "100"}},
    ]
    assert charged(requests, ("x.io/",), rules) == {"cpu": 2, "vgpu": 3, "total": 25, "credits": 1}
