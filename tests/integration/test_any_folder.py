"""A clone works wherever a newcomer puts it."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from sandbox.commands import ROOT
from tests.integration.fleet.scene import asking_for, imported, seed
from tests.support.playbooks import run_playbook


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home") / "Zoë's work (new)"
    return shutil.copytree(ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))


def commands(clone, target):
    """What make would run, split into words as the shell splits it."""
    env = {"PATH": os.environ["PATH"]}
    printed = subprocess.check_output(["make", "--dry-run", target], cwd=clone, env=env, text=True)
    return [shlex.split(line) for line in printed.splitlines()]


@pytest.mark.parametrize("target", ["demo", "sandbox", "unit", "test", "chaos", "bench", "lint", "clean"])
def test_make_never_cuts_the_folders_name_in_two(clone, target):
    words = [word for command in commands(clone, target) for word in command]
    assert any(".venv" in word for word in words)
    assert [word for word in words if "Zoë" in word and clone.name not in word] == []


@pytest.mark.parametrize("target", ["demo", "sandbox"])
def test_the_demo_installs_no_development_tool(clone, target):
    installed = [
        command[command.index("--requirement") + 1] for command in commands(clone, target) if "install" in command
    ]
    assert installed == ["requirements-demo.txt"]


def test_the_unit_tests_install_no_server(clone):
    def installs_servers(target):
        return any(command[-2:] == ["sandbox", "install"] for command in commands(clone, target))

    assert (installs_servers("unit"), installs_servers("test")) == (False, True)


def test_a_playbook_runs_with_its_python_its_files_and_its_reports_in_such_a_folder(clone, cluster, ns):
    seed(cluster.api, ns)
    (clone / ".venv").symlink_to(sys.prefix)
    kubeconfig = shutil.copy(cluster.kubeconfig, clone)
    variables = asking_for(ns, "kueue_import") | {
        "ansible_python_interpreter": clone / ".venv/bin/python",
        "batchops_report_dir": clone / "reports",
    }
    played = run_playbook(
        "import.yml", "-vvv", cwd=clone, kubeconfig=kubeconfig, variables=variables, env={"TMPDIR": str(clone)}
    )
    assert played.code == 0, played.output
    assert "work (new)/.venv/bin/python" in played.output
    assert imported(cluster.api, ns) == 2
    assert (clone / "reports/index.html").is_file()
