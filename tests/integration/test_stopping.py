"""When a stopped ansible-playbook exits, its modules have cleaned up: a container would end with it."""

import json
import signal
import threading

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.task.progress import (
    PROGRESS_FILE_VARIABLE,
    STOP_SUFFIX,
)

from sandbox import objects as make
from sandbox.commands import ROOT
from tests.integration.fleet.scene import asking_for, imported, seed
from tests.support.playbooks import start_playbook


def stop_at_the_first_write(proxy, number, *arguments, **options):
    """Gives the exit code, the output, and for each write whether Ansible was still there when it was answered."""
    passed_on, alive, lines = threading.Event(), [], []

    def intercept(call):
        if call.is_write:
            if not passed_on.is_set():
                process.send_signal(number)
                passed_on.wait()
            alive.append(process.poll() is None)
        return call.forward()

    proxy.intercept = intercept
    with start_playbook(*arguments, kubeconfig=proxy.kubeconfig, **options) as process:
        for line in process.stdout:
            lines.append(line)
            if "stopping: finishing the writes in flight" in line:
                passed_on.set()
    passed_on.set()
    return process.returncode, "".join(lines), alive


@pytest.mark.parametrize(
    ("playbook", "number", "code"),
    [
        ("import.yml", signal.SIGTERM, -signal.SIGTERM),
        ("import.yml", signal.SIGINT, 99),
        ("playbooks/rollout.yml", signal.SIGTERM, -signal.SIGTERM),
    ],
)
def test_the_queue_is_released_before_ansible_exits(api, proxy, ns, playbook, number, code):
    seed(api, ns)
    variables = asking_for(ns, "kueue_import", "gang")
    exited, output, alive = stop_at_the_first_write(proxy, number, playbook, variables=variables)
    assert exited == code, output
    assert len(alive) >= 2, "the hold and its release"
    assert all(alive)
    assert api.get("LocalQueue", ns, "main")["spec"]["stopPolicy"] == "None"
    assert (imported(api, ns), api.items("Workload", ns), api.items("PodDisruptionBudget", ns)) == (0, [], [])


def test_a_playbook_of_ones_own_waits_too_if_it_takes_its_hosts_from_the_lookup(api, proxy, ns, tmp_path):
    api.create_all(make.pod(ns, f"p{n}") for n in range(5))
    task = {"batchops.scheduling.pod_labels": {"namespaces": [ns], "labels": {"a": "b"}, "workers": 1}}
    play = {"hosts": "{{ lookup('batchops.scheduling.clusters') }}", "gather_facts": False, "tasks": [task]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    env = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}
    exited, output, alive = stop_at_the_first_write(proxy, signal.SIGTERM, tmp_path / "play.yml", env=env)
    assert (exited, alive) == (-signal.SIGTERM, [True]), output
    assert len(api.items("Pod", ns, "a=b")) == 1


def test_a_module_that_starts_after_the_signal_writes_nothing(api, ns, run_module, tmp_path):
    api.create(make.pod(ns, "p"))
    (tmp_path / f"progress{STOP_SUFFIX}").touch()
    env = {PROGRESS_FILE_VARIABLE: str(tmp_path / "progress")}
    result = run_module("pod_labels", namespaces=[ns], labels={"a": "b"}, env=env)
    assert "interrupted" in result["msg"]
    assert api.items("Pod", ns, "a=b") == []
