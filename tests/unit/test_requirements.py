"""Users install requirements.txt, so it must name each library that the plugins import."""

import ast
import re
import sys

import pytest

from sandbox.commands import ROOT

# ansible-core depends on the last three.
COME_WITH_ANSIBLE = {"ansible", "ansible_collections", "jinja2", "markupsafe", "yaml"}


def imported_libraries():
    modules = set()
    for path in (ROOT / "plugins").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - COME_WITH_ANSIBLE


@pytest.mark.parametrize("file", ["requirements.txt", "examples/gitops/requirements.txt"])
def test_each_imported_library_is_declared(file):
    declared = set(re.findall(r"^[\w-]+", (ROOT / file).read_text(), re.MULTILINE))
    assert imported_libraries() == declared - {"ansible-core"}
