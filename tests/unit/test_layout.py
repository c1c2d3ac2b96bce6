"""A file's path tells whether it may touch a cluster, and nothing imports in a circle."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

from sandbox.commands import ROOT

# A file is pure unless one of these is in its path, or it is listed below.
IMPURE_NAMES = {"read", "apply", "run"}
ENTRY_POINTS = {
    "task/module",
    *(f"gang/{name}" for name in ("pdb", "podgroup", "volcano_podgroups")),
    *(f"volcano/{name}" for name in ("event_source", "volcano_job", "volcano_job_info")),
}
CLIENT = {
    f"kube/{name}"
    for name in (
        *("client", "mirror", "namespaces", "scope", "watch"),
        *("connection", "credentials", "exec_plugin", "oidc", "pools", "transport"),
    )
}
# What a folder must not know of.
STRANGERS = {
    "kube": ["task", "kinds", "sync", "labels", "gang", "volcano", "kueue"],
    "kinds": ["sync", "gang", "volcano", "kueue"],
    "sync": ["kinds", "gang", "volcano", "kueue"],
}
# Every request goes through the first. The others would be ways round it.
WAYS_OUT = {"kube/transport", "http.client", "socket", "ssl", "subprocess", "urllib.request"}


def read_imports(root):
    """For each file, as `folder/name`: the files that it imports, and the dotted names of other modules."""
    files = {path.relative_to(root).with_suffix("").as_posix(): path for path in root.rglob("*.py")}
    graph = {}
    for name, path in files.items():
        graph[name] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                graph[name] |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.ImportFrom):
                source = Path(name).parents[node.level - 1].joinpath(*(node.module or "").split("."))
                graph[name] |= files.keys() & {
                    each.as_posix() for each in (source, *(source / a.name for a in node.names))
                }
    return graph


def way(graph, start, is_goal):
    """The shortest chain of imports from a file to a goal, if there is one."""
    chains, seen = [[start]], {start}
    for chain in chains:
        if is_goal(chain[-1]):
            return " -> ".join(chain)
        chains += [[*chain, step] for step in sorted(graph.get(chain[-1], set()) - seen)]
        seen |= graph.get(chain[-1], set())
    return None


def files_in(graph, folder):
    found = [name for name in graph if f"{name}/".startswith(f"{folder}/")]
    assert found, f"{folder} has no files"
    return found


def ways_out(graph):
    """For each file that should be pure and is not, the imports by which it can reach a cluster."""
    pure = (name for name in graph.keys() - ENTRY_POINTS - CLIENT if IMPURE_NAMES.isdisjoint(name.split("/")))
    return sorted(filter(None, (way(graph, name, WAYS_OUT.__contains__) for name in pure)))


def cycle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.fixture(scope="module")
def graph():
    return read_imports(ROOT / "plugins/module_utils")


def test_a_file_cannot_reach_a_cluster_unless_its_path_says_so(graph):
    assert ways_out(graph) == []


def test_no_file_is_excused_without_need(graph):
    assert [name for name in ENTRY_POINTS | CLIENT if not way(graph, name, WAYS_OUT.__contains__)] == []


@pytest.mark.parametrize("folder", STRANGERS)
def test_a_shared_folder_knows_none_of_its_users(graph, folder):
    ways = (way(graph, name, lambda to: to.split("/")[0] in STRANGERS[folder]) for name in files_in(graph, folder))
    assert list(filter(None, ways)) == []


def test_no_files_import_each_other_in_a_circle(graph):
    assert cycle(graph) is None


def test_no_top_folders_import_each_other_in_a_circle(graph):
    folders = {}
    for name, imported in graph.items():
        folder = name.split("/")[0]
        folders.setdefault(folder, set()).update({each.split("/")[0] for each in imported & graph.keys()} - {folder})
    assert cycle(folders) is None


def test_the_checks_find_what_they_look_for(tmp_path):
    sources = {
        "kube/transport": "",
        "kube/client": "from .transport import Transport",
        "a/plan/indirect": "from .. import helper",
        "a/plan/direct": "from urllib import request",
        "a/plan/read/allowed": "from ....kube.client import Client",
        "a/helper": "def late():\n    from ..kube import client\n    from .plan.indirect import x",
    }
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.py").write_text(text)
    graph = read_imports(tmp_path)
    assert ways_out(graph) == [
        "a/helper -> kube/client -> kube/transport",
        "a/plan/direct -> urllib.request",
        "a/plan/indirect -> a/helper -> kube/client -> kube/transport",
    ]
    assert set(cycle(graph)) == {"a/plan/indirect", "a/helper"}
