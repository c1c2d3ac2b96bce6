import itertools
import json

import pytest
import yaml
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.input.mapping import Subject, Surroundings
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.input.mapping_file import build_mapping
from ansible_collections.batchops.scheduling.plugins.module_utils.task import yaml_text
from hypothesis import given, settings
from hypothesis import strategies as st

RULES = """\
# Who goes where, says Zoë
- match:
    labels:
      team: 007   # not a number
      version: 1.10
      public: no
  toLocalQueue: spies
- match: {priorityClassName: low}
  skip: yes
- match:
    resources: [nvidia.com/gpu]
  toLocalQueue: gpu
- toLocalQueue: rest
"""


def load(content, **params):
    return build_mapping(params, yaml_text.parse(content.encode() if isinstance(content, str) else content, "m.yml"))


def route(mapping, labels=None, priority="", requested=()):
    match = mapping.match(Subject({"metadata": {"labels": labels}}, labels or {}, priority, lambda: set(requested)))
    found = mapping.route(match, Surroundings("ns", {}, {}))
    return found.queue or ("skip" if found.skip else "error")


@pytest.mark.parametrize(
    "content",
    [
        RULES,
        f"---\n{RULES}...\n---\n",
        RULES.replace("\n", "\r\n").encode("utf-8-sig"),
        RULES.replace("toLocalQueue", "tolocalqueue") + "  \n",
        *(f"\N{BYTE ORDER MARK}{RULES}".encode(name) for name in ("utf-16-le", "utf-16-be")),
        json.dumps(yaml.load(RULES, yaml.BaseLoader), indent="\t"),
    ],
    ids=itertools.count(),
)
def test_a_file_means_the_same_however_it_was_saved(content):
    mapping = load(content)
    assert route(mapping, {"team": "007", "version": "1.10", "public": "no"}, "low") == "spies"
    assert route(mapping, {"team": "7", "version": "1.1", "public": "false"}) == "rest"
    assert route(mapping, priority="low", requested=["nvidia.com/gpu"]) == "skip"
    assert route(mapping, requested=["cpu", "nvidia.com/gpu"]) == "gpu"


def test_a_flat_file_is_laid_over_the_inline_map():
    mapping = load("007: file\n", queue_label="t", queue_mapping={"007": "inline", "b": "inline"})
    assert [route(mapping, {"t": value}) for value in ("007", "b", "7")] == ["file", "inline", "error"]
    assert route(mapping, {"t": "7", "kueue.x-k8s.io/queue-name": "own"}) == "own"


def test_anchors_and_merges():
    mapping = load("- &a {match: {labels: {a: x}}, toLocalQueue: q}\n- <<: *a\n  match: {labels: {a: y}}\n")
    assert [route(mapping, {"a": value}) for value in "xyz"] == ["q", "q", "error"]


BOMB = "- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("- toLocalQueue: a\n- toQueue: b\n", "line 2: unknown key 'toQueue'"),
        ("- match:\n    label:\n      a: b\n  skip: true\n", "line 2: unknown key 'label'"),
        ("- skip: true\n  skip: false\n", "line 2: the key 'skip' is a duplicate"),
        ("- skip: true\n  Skip: false\n", "line 2: the key 'Skip' is a duplicate"),
        ("a: b\n'a': c\n", "line 2: the key 'a' is a duplicate"),
        ("- match: {labels: {a: b}}\n", "line 1: the rule decides nothing"),
        ("- skip: maybe\n", "Write true or false"),
        ("- toLocalQueue: Not_A_Name\n", "cannot name a LocalQueue"),
        ("- match: {where: 'a['}\n  skip: true\n", "line 1: the JMESPath"),
        ("- match: {where: }\n  skip: true\n", "line 1: the JMESPath"),
        ("- match: {where: null}\n  skip: true\n", "line 1: the JMESPath"),
        ("- toLocalQueue: null\n", "line 1: the rule decides nothing"),
        ("- match: {resources: cpu}\n  skip: true\n", "is a list of names"),
        ("match:\n  labels: {}\n", "begin it with '- '"),
        ("a: b\n", "needs queue_label"),
        ("a=b\n", "expected a list of rules"),
        ("- skip: true\n---\n- skip: true\n", "line 3: a second document"),
        ("- match:\n\tlabels: {}\n", "line 2: not valid YAML"),
        (RULES.encode("cp1252"), "line 1: not UTF-8 text"),
        (RULES.encode("utf-16-le"), "Save the file as UTF-8"),
        (RULES.encode("utf-32"), "Save the file as UTF-8"),
        ("- skip:\N{NO-BREAK SPACE}true\n", "line 1: there is a no-break space"),
        ("// rules\n" + json.dumps([{"skip": True}], indent=2), "does not begin with '#'"),
        ("- &a {skip: true}\n- skip: false\n  <<: *a\n", "line 3: '<<' brings in 'skip'"),
        ("- &a {skip: true}\n- <<: *a\n  <<: *a\n", "line 3: the key '<<' is a duplicate"),
        ("- &a0 [x]\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(30)), "line 20: nested more than 20"),
        ("? " + "k" * 2000 + "\n: v\n", "line 1: a key is longer than 1024"),
        ("- &a [*a]\n", "no finished anchor"),
        ("[" * 30 + "]" * 30, "nested more than 20"),
        ("#" * (2**20 + 1), "larger than 1 MiB"),
        (BOMB, "more than 200000 values"),
    ],
    ids=itertools.count(),
)
def test_errors_name_the_line_and_the_cause(content, message):
    with pytest.raises(Failure) as raised:
        load(content)
    assert message in str(raised.value)


def test_a_field_that_a_program_wrote_as_null_is_not_given():
    rule = {"match": {"priorityClassName": None}, "toLocalQueue": "q", "toPriorityClass": None, "skip": None}
    assert load(json.dumps([rule])).rules == load("- toLocalQueue: q\n").rules


def test_an_inline_value_that_yaml_has_already_changed_is_refused():
    with pytest.raises(Failure, match=r"rules\[0\].match.labels.v: the value 1.1 is not text"):
        load("", rules=[{"match": {"labels": {"v": 1.10}}, "skip": True}])


values = st.sampled_from(["007", "7", "1.10", "no", "true", "null", "1e3", "0x1F", "2026-01-01"])
labels = st.dictionaries(st.sampled_from("abc"), values, max_size=2)


@given(st.lists(labels, max_size=6), labels)
def test_the_first_matching_rule_wins_and_values_stay_text(wanted, actual):
    lines = [
        f"- match: {{labels: {{{', '.join(f'{k}: {v}' for k, v in each.items())}}}}}\n  toLocalQueue: q{n}\n"
        for n, each in enumerate(wanted)
    ]
    expected = next((f"q{n}" for n, each in enumerate(wanted) if each.items() <= actual.items()), "error")
    assert route(load("".join(lines)), actual) == expected


WORDS = ["match", "labels", "skip", "toLocalQueue", "where", "resources", "true", "a", "<<"]
PIECES = [
    *WORDS,
    ": ",
    "- ",
    "? ",
    "\n",
    "  ",
    "&a ",
    "*a",
    "---\n",
    "!!x ",
    "%YAML 9.9\n",
    '"\\U99999999"',
    *"[]{},'\"#|\t\0",
]
trees = st.recursive(
    st.sampled_from([*WORDS, "", None, 1, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
)


@settings(max_examples=600)
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | trees.map(json.dumps))
def test_fuzz(content):
    try:
        mapping = load(content, queue_label="a")
    except Failure as failure:
        assert str(failure).startswith("m.yml")
    else:
        assert route(mapping, {"a": "a"})
