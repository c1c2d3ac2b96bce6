"""Small inputs that would unfold without end are refused by a process that has little memory and processor time."""

import os
import subprocess
import sys

import pytest

from sandbox.commands import ROOT

PROGRAM = """
import resource, sys
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.input.manifests import load_declaration

if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    print("declared", len(load_declaration({"files": sys.argv[1:], "objects": None, "namespace": None}).manifests))
except Failure as failure:
    print(failure)
"""
HEAD = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ResourceFlavor\nmetadata: {name: f}\nspec:\n"


def verdict(path):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "collections")}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, path], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[-1000:]
    assert len(done.stdout) < 1000
    return done.stdout


def fan(levels, leaf="x"):
    """Each level has ten aliases of the one before it."""
    return f"  a0: &a0 {leaf}\n" + "".join(f"  a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(levels))


FILES = {
    "many aliases": (HEAD + fan(12), "more than 200000 values"),
    "many documents with aliases": (f"---\n{HEAD}{fan(5)}" * 2000, "more than 1000000 values in all"),
    "aliases of long text": (HEAD + fan(5, "x" * 500_000), "characters in all"),
    "aliases of a long key": (HEAD + fan(4, f"{{{'k' * 1000}: [x, x]}}") + "  b: *a4\n", "characters in all"),
    "a long key above many values": (f"{HEAD}  ? {'k' * 500_000}\n  : [{'x,' * 150_000}]\n", "a key is longer than"),
    "long keys within the limit": (
        HEAD + f"  a: {('{' + 'k' * 1000 + ': ') * 60}[{'x,' * 150_000}]{'}' * 60}",
        "declared 1",
    ),
    "a chain of aliases": (
        HEAD + "  a0: &a0 x\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(9000)),
        "nested more than 64",
    ),
    "a chain of merges": (
        HEAD + "  a0: &a0 {}\n" + "".join(f"  a{n + 1}: &a{n + 1} {{<<: *a{n}}}\n" for n in range(9000)),
        "nested more than 64",
    ),
    "brackets": ("[" * 900_000, "nest"),
    "an anchor of another document": (f"{HEAD}  a: &a x\n---\n*a\n", "no finished anchor above it in its document"),
}


@pytest.mark.parametrize("case", FILES)
def test_a_small_file_cannot_exhaust_memory(tmp_path, case):
    content, words = FILES[case]
    assert len(content) < 1 << 20
    (tmp_path / "q.yml").write_text(content)
    assert words in verdict(tmp_path / "q.yml")


def test_the_limits_hold_for_all_files_together(tmp_path):
    for number in range(200):
        (tmp_path / f"{number}.yml").write_text(HEAD + fan(5))
    assert "more than 1000000 values in all" in verdict(tmp_path)


@pytest.mark.parametrize(
    ("links", "words"),
    [
        ({"a": ".", "b": "."}, "makes a loop"),
        ({"up": ".."}, "makes a loop"),
        ({"x/to-y": "../y", "y/to-x": "../x"}, "makes a loop"),
        ({"self.yml": "self.yml"}, "Too many levels of symbolic links"),
        ({"shared": "../moved"}, "No such file"),
    ],
)
def test_links_that_go_round_or_nowhere_are_refused(tmp_path, links, words):
    folder = tmp_path / "queues"
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)
    (folder / "q.yml").write_text(HEAD)
    assert words in verdict(folder)


def test_links_that_fork_at_every_level_are_followed_once(tmp_path):
    for level in range(31):
        (tmp_path / str(level)).mkdir()
    for level in range(30):
        for name in "ab":
            (tmp_path / str(level) / name).symlink_to(f"../{level + 1}")
    (tmp_path / "30/q.yml").write_text(HEAD)
    assert "declared 1" in verdict(tmp_path / "0")


def test_a_named_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "q.yml")
    assert "not a regular file" in verdict(tmp_path)
