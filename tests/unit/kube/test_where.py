import json

import jmespath
import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube import where
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.where import Evaluation, Where


def pod(variables=3):
    env = [{"name": f"V{n}", "value": str(n)} for n in range(variables)]
    container = {"name": "main", "env": env, "resources": {"limits": {"nvidia.com/gpu": "1"}}}
    metadata = {"name": "notebook-1", "annotations": {"note": "x" * 250_000}}
    return {"metadata": metadata, "spec": {"containers": [container]}}


SHARED = "@" + "|[@,@]" * 60
BLOW_UPS = {
    "a list that doubles": "[@]" + "|[@,@][]" * 40,
    "a tree of shared halves, as text": f"to_string({SHARED})",
    "two such trees, compared": f"({SHARED}) == ({SHARED})",
    "one such tree, looked for in another": f"contains([{SHARED}], {SHARED})",
    "a tree of maps": "to_string(@" + "|{a:@,b:@}" * 60 + ")",
    "a tree that is walked": SHARED + "|" + "[*]" * 60,
    "a tree that is filtered": SHARED + "|" + "[?" * 40 + "@" + "]" * 40,
    "a tree that is flattened": SHARED + "|" + "[]" * 60,
    "text that doubles": "'ab'" + "|join('',[@,@])" * 60,
    "text that is squared": "'ab'" + "|join(@,[@,@,@,@,@,@,@,@])" * 40,
    "a long separator": "['a']" + "|[@,@][]" * 11 + "|join(join('',@)" + "|join('',[@,@])" * 10 + ",@)",
    "escapes that double": "'\"'" + "|to_string([@])" * 60,
    "loops within loops": "map(&" * 30 + "@" + ",`[1,2,3,4]`)" * 30,
    "sorts within sorts": "length(sort_by(`[1,2,3]`,&" * 30 + "@" + "))" * 30,
    "a long number, many times": f"to_string([`{'9' * 3000}`]" + "|[@,@][]" * 12 + ")",
}


@pytest.mark.parametrize("expression", BLOW_UPS.values(), ids=BLOW_UPS)
def test_an_expression_that_blows_up_on_any_object_is_refused_when_it_is_read(expression):
    with pytest.raises(Failure, match=r"^rule 1: .* too much work: the limit is 100,000 steps"):
        Where(expression, "rule 1")


@pytest.mark.parametrize("expression", BLOW_UPS.values(), ids=BLOW_UPS)
def test_one_that_needs_a_real_object_is_refused_at_the_first_and_not_tried_again(expression, monkeypatch):
    condition = Where(f"spec && ({expression})", "rule 1")
    tried = []
    monkeypatch.setattr(where, "Evaluation", lambda obj: tried.append(obj) or Evaluation(obj))
    for _ in range(3):
        with pytest.raises(Failure, match="too much work"):
            condition.matches({"spec": {"containers": []}})
    assert len(tried) == 1


@pytest.mark.parametrize("variables", [3, 2_000])
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("starts_with(metadata.name, 'notebook-')", True),
        ('spec.containers[?resources.limits."nvidia.com/gpu"]', True),
        ("spec.containers[].env[] | [?name == 'V2' && to_number(value) > `1`]", True),
        ("spec.containers[].env[] | [?" + " || ".join(f"name == 'W{n}'" for n in range(20)) + "]", False),
        (f"contains(`{json.dumps([f'job-{n}' for n in range(300)])}`, metadata.name)", False),
        ("contains(to_string(@), 'nvidia') && contains(metadata.annotations.note, 'y')", False),
        ("contains(join(',', sort(spec.containers[].env[].name)), 'V0,V1')", True),
        ("max_by(spec.containers[0].env, &to_number(value)).name == 'V0'", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_reasonable_expressions_work_on_objects_of_any_size(expression, expected, variables):
    obj = pod(variables)
    assert Where(expression, "rule 1").matches(obj) is expected is bool(jmespath.search(expression, obj))
