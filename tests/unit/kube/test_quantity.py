from contextlib import suppress
from fractions import Fraction

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import format_quantity, parse_quantity
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity as librarys_parse

SUFFIXES = ["", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "e3", "E2", "e-2"]
quantities = st.builds("{}.{}{}".format, st.integers(0, 10**6), st.integers(0, 999), st.sampled_from(SUFFIXES))


@given(quantities)
def test_it_agrees_with_the_kubernetes_library(text):
    assert parse_quantity(text) == Fraction(librarys_parse(text))


@given(quantities, st.sampled_from(["cpu", "memory", "nvidia.com/gpu"]))
def test_formatting_loses_nothing(text, resource):
    assert parse_quantity(format_quantity(parse_quantity(text), resource)) == parse_quantity(text)


@pytest.mark.parametrize(
    ("text", "resource", "canonical"),
    [
        ("1000m", "cpu", "1"),
        ("1.5", "cpu", "1500m"),
        ("1024", "cpu", "1024"),
        ("1.5Gi", "memory", "1536Mi"),
        ("129e6", "memory", "129M"),
        ("1E", "memory", "976562500000000Ki"),
        ("0.0000000001", "cpu", "1n"),
        ("-.5", "cpu", "-500m"),
        (2, "cpu", "2"),
    ],
)
def test_canonical_spellings(text, resource, canonical):
    assert format_quantity(parse_quantity(text), resource) == canonical


@pytest.mark.parametrize(
    "text", ["", "1K", "1 Gi", "Gi", "1e", "1e99999", "1.2.3", "NaN", "\u0661", "9" * 5000, None, True]
)
def test_what_is_no_quantity(text):
    with pytest.raises(Failure, match="not a Kubernetes quantity"):
        parse_quantity(text)


@given(st.text() | st.text("0123456789.+-eEimkKMG", max_size=12))
def test_fuzz(text):
    with suppress(Failure):
        value = parse_quantity(text)
        assert abs(value) > 10**60 or parse_quantity(format_quantity(value)) == value
