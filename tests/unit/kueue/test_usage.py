from fractions import Fraction

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.usage import charged, requests_of
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.versions import Version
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
    assert charged(requests_of(spec, [], {}, None), (), [], None) == {"cpu": Fraction(max(moments) + overhead, 1000)}


@given(st.fractions(0, 1000))
def test_rounding_is_up_and_by_less_than_one_step(amount):
    rounded = charged({"cpu": amount, "memory": amount}, (), [], None)
    assert 0 <= rounded["cpu"] - amount < Fraction(1, 1000)
    assert 0 <= rounded["memory"] - amount < 1
    assert (rounded["cpu"] * 1000).denominator == rounded["memory"].denominator == 1


def test_a_template_gets_its_defaults_in_kueues_order():
    ranges = [{"spec": {"limits": [{"type": "Container", "default": {"memory": "8"}, "defaultRequest": {"cpu": "1"}}]}}]
    spec = {"runtimeClassName": "vm", "containers": [{"resources": {"limits": {"cpu": "4", "gpu": "2"}}}]}
    assert requests_of(spec, ranges, {"vm": {"memory": "1"}}, None) == {"cpu": 1, "memory": 9, "gpu": 2}


def test_pod_level_requests_replace_only_cpu_and_memory():
    spec = {
        "resources": {"requests": {"cpu": "3"}},
        "containers": [{"resources": {"requests": {"cpu": "1", "gpu": "1"}}}],
    }
    assert requests_of(spec, [], {}, None) == {"cpu": 3, "gpu": 1}


def test_transformations():
    requests = {
        name: Fraction(amount) for name, amount in {"cpu": 2, "vgpu": 3, "vmem": 4, "x.io/nic": 1, "credits": 1}.items()
    }
    rules = [
        {"input": "vmem", "strategy": "Replace", "multiplyBy": "vgpu", "outputs": {"total": "2"}},
        {"input": "cpu", "outputs": {"credits": "-5", "total": "500m"}},
        {"input": "x.io/nic", "outputs": {"total": "100"}},
    ]
    assert charged(requests, ("x.io/",), rules, None) == {"cpu": 2, "vgpu": 3, "total": 25, "credits": 1}


@pytest.mark.parametrize(("version", "cpus"), [(Version(0, 19, 2), 1), (Version(0, 19, 3), 3)])
def test_a_limit_beats_a_default_request_from_0_19_3(version, cpus):
    ranges = [{"spec": {"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}}]}}]
    assert requests_of({"containers": [{"resources": {"limits": {"cpu": "3"}}}]}, ranges, {}, version) == {"cpu": cpus}


@pytest.mark.parametrize(("version", "total"), [(Version(0, 19, 5), 20), (Version(0, 19, 6), 40)])
def test_an_excluded_resource_multiplies_from_0_19_6(version, total):
    rules = [{"input": "a.io/cores", "multiplyBy": "a.io/count", "strategy": "Replace", "outputs": {"total": "1"}}]
    assert charged({"a.io/count": 2, "a.io/cores": 20}, ("a.io/count",), rules, version) == {"total": total}
