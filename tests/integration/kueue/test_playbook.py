"""import.yml, as a person runs it."""

import json
import signal

import pytest

from sandbox.commands import ROOT
from sandbox.processes import wait_for
from tests.support.kueue_stand_in import QueueController
from tests.support.playbooks import run_playbook, start_playbook


@pytest.fixture
def variables(scene, tmp_path):
    rules = [{"toLocalQueue": "main"}]
    return {"kueue_import_namespaces": [scene.ns], "kueue_import_rules": rules, "batchops_report_dir": tmp_path}


def report(folder):
    return json.loads((folder / "localhost" / "kueue_import.json").read_text())


def test_plan_then_import_then_nothing(scene, tmp_path):
    scene.pods(3, labels={"team": "no"})
    (tmp_path / "map.yml").write_text("no: main\n")
    (tmp_path / "vars.yml").write_text("kueue_import_created_before: 2999-01-01T00:00:00Z\n")
    from_strings = f"kueue_import_namespaces={scene.ns} kueue_import_queue_label=team kueue_import_mapping_file=map.yml"

    def play(*more):
        arguments = (ROOT / "import.yml", "-e", from_strings, "-e", "@vars.yml", "-e", "batchops_report_dir=.", *more)
        played = run_playbook(*arguments, kubeconfig=scene.cluster.kubeconfig, cwd=tmp_path)
        assert played.code == 0, played.output
        return played

    mark = scene.cluster.audit_mark()
    plan = play("--diff")
    assert "3 checked, would import 3\n" in plan.output
    assert plan.output.count(f"\n~ Pod {scene.ns}/p") == plan.output.count(f"\n+ Workload {scene.ns}/") == 3
    assert f"cluster sandbox at {scene.cluster.server}" in plan.output
    assert "-e kueue_import_dry_run=false" in plan.output
    assert "NOMINAL" in plan.output
    assert plan.recap()["changed"] == 0
    checked = play("-e", "kueue_import_dry_run=false", "--check", "--diff", "-v")
    assert checked.recap()["changed"] == 1
    assert "To make it real, run without --check" in checked.output
    assert '+    "kueue.x-k8s.io/queue-name": "main"' in checked.output
    assert (report(tmp_path)["dry_run"], report(tmp_path)["summary"]["imported"]) == (True, 3)
    assert scene.cluster.writes_since(mark) == []

    assert play("-e", "kueue_import_dry_run=false").recap()["changed"] == 1
    assert report(tmp_path).items() >= {"format": 1, "dry_run": False, "errors": []}.items()
    assert len(scene.labelled()) == 3
    mark = scene.cluster.audit_mark()
    assert play("-e", "kueue_import_dry_run=false").recap()["changed"] == 0
    assert scene.cluster.writes_since(mark) == []


def test_a_failure_is_short_has_a_report_and_keeps_templates_as_text(scene, variables, tmp_path):
    scene.pods(40)
    total = {"kueue.x-k8s.io/pod-group-total-count": "{{ 6 * 7 }}\x1b[2J"}
    scene.pod("odd", {"kueue.x-k8s.io/pod-group-name": "g"}, annotations=total)
    played = run_playbook("import.yml", kubeconfig=scene.cluster.kubeconfig, variables=variables)
    assert played.code == 2
    assert "{{ 6 * 7 }}" in played.output
    assert "\x1b" not in played.output
    assert "p39" not in played.output
    assert "{{ 6 * 7 }}" in report(tmp_path)["errors"][0]["message"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_ansible_releases_the_queue(scene, variables, number):
    scene.pods(3)
    with QueueController(scene.api, scene.ns) as kueue:
        kueue.answers = False
        real = variables | {"kueue_import_dry_run": False}
        with start_playbook("import.yml", kubeconfig=scene.cluster.kubeconfig, variables=real) as process:
            assert any("waiting for Kueue to see the changes" in line for line in process.stdout)
            assert scene.policies() == {"main": "Hold*"}
            process.send_signal(number)
            process.stdout.read()
        assert process.returncode != 0
        wait_for(lambda: scene.policies() == {"main": "None"}, "the release")
    assert (scene.labelled(), scene.workloads()) == ({}, {})
