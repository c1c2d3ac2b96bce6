"""The catalogs of reasons. A type checker cannot see whether a call fills in a reason's fields, so this does."""

import ast
import importlib
import string
from collections import Counter

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure, Trouble, api_error
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.reasons import Code
from ansible_collections.batchops.scheduling.plugins.module_utils.task.report import FAILED, Report, unnamed

from sandbox.commands import ROOT

SOURCES = {path.relative_to(ROOT): path.read_text() for path in (ROOT / "plugins").rglob("*.py")}


@pytest.fixture(scope="module")
def catalogs():
    for path, text in SOURCES.items():
        if "(Code):" in text:
            importlib.import_module(".".join(("ansible_collections.batchops.scheduling", *path.with_suffix("").parts)))
    names = Counter(catalog.__name__ for catalog in Code.__subclasses__())
    assert max(names.values()) == 1, names
    return {catalog.__name__: catalog for catalog in Code.__subclasses__()}


@pytest.fixture(scope="module")
def nodes():
    return [(path, node) for path, text in SOURCES.items() for node in ast.walk(ast.parse(text))]


def member_named_by(node, catalogs):
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in catalogs:
        return catalogs[node.value.id].__members__.get(node.attr)
    return None


def test_each_call_gives_all_the_fields_of_its_reason(catalogs, nodes):
    lacking = []
    for path, node in nodes:
        if isinstance(node, ast.Call) and (member := member_named_by(node.func, catalogs)):
            fields = {field for _, field, _, _ in string.Formatter().parse(member.cause + member.remedy) if field}
            given = {keyword.arg for keyword in node.keywords}
            if None not in given and not fields <= given:
                lacking.append(f"{path}:{node.lineno} lacks {fields - given}")
    assert lacking == []


def test_each_reason_is_used_and_has_words_of_its_own(catalogs, nodes):
    used = {member_named_by(node, catalogs) for _, node in nodes}
    for catalog in catalogs.values():
        assert [member.name for member in catalog] == list(catalog.__members__)
        assert set(catalog) - used == set()


def test_text_from_a_cluster_stays_text():
    assert str(Failure("{message} {0} {").reason) == "{message} {0} {"


def test_a_report_has_the_code_beside_the_words_and_groups_equal_errors():
    report = Report(dry_run=False, outcomes=[FAILED])
    for name in "ab":
        error = api_error(f"patch Pod team/{name}", 403, f'pods "{name}" is forbidden: User "u" cannot patch.')
        report.record("Pod", "team", name, FAILED, unnamed(error.reason, name))
    report.error(Trouble.INTERRUPTED())
    document = report.as_json()
    assert [entry["code"] for entry in document["objects"]] == ["forbidden", "forbidden"]
    assert [(each["code"], each["occurrences"]) for each in document["errors"]] == [
        ("interrupted", 1),
        ("forbidden", 2),
    ]
    assert document["errors"][1]["message"].startswith('Could not patch Pod team/...: pods "..." is forbidden')
