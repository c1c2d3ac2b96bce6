import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.selectors import Selector
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.where import Where
from hypothesis import given
from hypothesis import strategies as st

LABELS = {"a": "1", "example.com/b": "x"}


@pytest.mark.parametrize(
    "text", ["", " a = 1 ", "a==1,example.com/b", "a in (0, 1),c notin (x),!c", "c!=1", "a>0", "a<2"]
)
def test_matches(text):
    assert Selector.parse(text).matches(LABELS)


@pytest.mark.parametrize("text", ["a=2", "a=", "c", "!a", "a=1,c", "a notin (1)", "a>1", "example.com/b>0", "c in ()"])
def test_does_not_match(text):
    assert not Selector.parse(text).matches(LABELS)


@pytest.mark.parametrize(
    "text", ["a,", ",", "a=b=c", "a in b", "a in (b", "a b", "a>x", "-a", "a=-", "a/b/c", "!a=b", "a" * 20000]
)
def test_invalid(text):
    with pytest.raises(Failure, match="label selector"):
        Selector.parse(text)


def tokens(*words):
    return st.text() | st.lists(st.sampled_from(words), max_size=12).map("".join)


@given(tokens("a", "1", " in ", " notin ", *" (),=!<>/"))
def test_fuzz_selectors(text):
    try:
        selector = Selector.parse(text)
    except Failure as failure:
        assert "label selector" in str(failure)
    else:
        assert bool(selector.requirements) == bool(text.strip())
        assert selector.matches(LABELS) in (True, False)


@given(tokens("a", "b", "length(", "sum(", "sort_by(", "`1`", "'x'", "::0", "&&", "==", *"[]?.*|(),&<@{}:"))
def test_fuzz_where(text):
    try:
        assert Where(text, "here").matches({"a": [1, "x", {"b": None}], "b": "y"}) in (True, False)
    except Failure as failure:
        assert str(failure).startswith("here: the JMESPath")


def test_a_failing_expression_does_not_quote_the_object():
    with pytest.raises(Failure) as raised:
        Where("abs(token)", "here").matches({"token": "s3cret"})
    assert "s3cret" not in str(raised.value)
