import json
import shutil

from sandbox.commands import ROOT
from tests.support.playbooks import run_playbook, start_playbook
from tests.unit.volcano import builders as build

CLONE = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}


def test_the_playbook_finds_drift_and_mends_it(cluster, scene, tmp_path):
    scene.job(labels={"kind": "sweep"})
    scene.job(name="paused", phase="Aborted")
    variables = {
        "batchops_report_dir": tmp_path,
        "batchops_fail_on_drift": True,
        "volcano_jobs_list": [
            {"namespace": scene.ns, "label_selector": "kind=sweep", "state": "suspended", "wait": False},
            {"namespace": scene.ns, "name": "paused", "state": "running", "wait": False},
        ],
    }
    options = {"kubeconfig": cluster.kubeconfig, "variables": variables}
    planned = run_playbook("playbooks/volcano_jobs.yml", "--check", **options)
    assert "would make 2 change(s)" in planned.output
    assert (bool(planned.code), scene.sent()) == (True, [])

    done = run_playbook("playbooks/volcano_jobs.yml", **options)
    assert done.code == 0, done.output
    assert scene.sent() == [("paused", "ResumeJob"), ("train", "AbortJob")]
    assert json.loads((tmp_path / "localhost/volcano_jobs.json").read_text())["summary"]["changed"] == 2


def test_a_maintenance_window_resumes_only_what_it_suspended(cluster, api, scene, tmp_path):
    api.create({"kind": "PriorityClass", "metadata": {"name": scene.ns}, "value": 5000})
    low = scene.job(name="low")
    scene.job(name="high", priorityClassName=scene.ns)
    scene.job(name="worn", status={"retryCount": 2})
    scene.job(name="paused", phase="Aborted")
    playbook = shutil.copy(ROOT / "examples/volcano/maintenance.yml", tmp_path)
    for window, action, phase in (("open", "AbortJob", "Aborted"), ("closed", "ResumeJob", "Pending")):
        variables = {"window": window, "window_namespaces": [scene.ns], "volcano_jobs_wait_timeout": 30}
        with start_playbook(playbook, kubeconfig=cluster.kubeconfig, variables=variables, env=CLONE) as process:
            assert scene.consume() == action
            scene.set_phase(low, phase)
            output = process.stdout.read()
        assert process.returncode == 0, output
        assert "1 checked, 1 changed" in output
    assert list(tmp_path.glob("window-*")) == []


def test_the_filter_in_a_play(tmp_path):
    job = build.job(build.on(137, "RestartJob"))
    call = "job | batchops.scheduling.volcano_action"
    checks = [
        f"({call}('PodFailed', exit_code=137)).action == 'RestartJob'",
        f"({call}(old=pod)).event == 'PodEvicted'",
    ]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [{"ansible.builtin.assert": {"that": checks}}]}
    (tmp_path / "play.yml").write_text(json.dumps([play | {"vars": {"job": job, "pod": build.pod(job)}}]))
    played = run_playbook(tmp_path / "play.yml", env=CLONE)
    assert played.recap()["ok"] == 1, played.output
