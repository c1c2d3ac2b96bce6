"""From no queues to every GPU under quota, with nothing written by hand."""

import json

import pytest

from sandbox import objects as make
from sandbox.cluster import Cluster
from sandbox.demo import unqueued
from sandbox.processes import wait_for
from tests.support.module_process import ModuleProcess
from tests.support.playbooks import run_playbook
from tests.support.real_kueue import real_kueue
from tests.support.safety import QUEUE
from tests.support.scene import GPU

LEAST = {"kueue_survey_min_coverage": {GPU: 100}}


def play(cluster, playbook, *arguments, code=0, **variables):
    played = run_playbook(f"playbooks/{playbook}.yml", *arguments, kubeconfig=cluster.kubeconfig, variables=variables)
    assert played.code == code, played.output
    return played.output


def report(folder, role):
    return json.loads((folder / "localhost" / f"{role}.json").read_text())


def migrate(cluster, folder):
    unqueued.seed(cluster.api)
    mark, proposed = cluster.audit_mark(), f"@{folder}/localhost/vars.yml"
    said = play(cluster, "survey", code=2, kueue_survey_proposal_dir=folder, batchops_report_dir=folder, **LEAST)
    assert f"0% of the {GPU} in use is under quota" in said
    assert report(folder, "kueue_survey")["coverage"][0] == {
        "resource": GPU,
        "allocatable": "28",
        "queued": "0",
        "outside": "16",
    }
    assert {way["remedy"] for way in report(folder, "kueue_survey")["outside"]} == {"import"}
    switches = {"kueue_import_dry_run": False, "kueue_import_webhook_exemption": True, "batchops_report_dir": folder}
    play(cluster, "rollout", "-e", proposed, "--check", kueue_routing_mode="route", **switches, **LEAST)
    summary = (folder / "summary.md").read_text()
    assert f"**Under quota:** 0% \N{RIGHTWARDS ARROW} 100% of `{GPU}`" in summary
    # The seed's pods set their nodeName, so the routes that are only planned would leave their like alone.
    assert "**New work:** gets its queue, unless it resembles" in summary
    assert f"`ClusterQueue vision` | `{unqueued.A100}` | `{GPU}` | nominalQuota | `none` | `9` |" in summary
    assert cluster.writes_since(mark) == []
    planned = report(folder, "kueue_import")

    declared = (folder / "localhost/queues.yml").read_text()
    play(cluster, "rollout", "-e", proposed, kueue_survey_proposal_dir=folder, **switches, **LEAST)
    assert (folder / "localhost/queues.yml").read_text() == declared
    done = report(folder, "kueue_import")
    assert (done["summary"], done["quota"]) == (planned["summary"], planned["quota"])
    assert done["summary"]["imported"] == done["summary"]["checked"] == 8
    assert "goes over" not in str(done["warnings"])
    assert f'batchops_fleet_coverage_ratio{{resource="{GPU}"}} 1.0' in (folder / "metrics.prom").read_text()
    assert f"**Under quota:** 100% of `{GPU}`" in (folder / "summary.md").read_text()


def test_the_whole_way_and_a_survey_after_it(tmp_path):
    with Cluster(tmp_path, quick=True) as cluster:
        migrate(cluster, tmp_path / "out")
        assert "100%" in play(cluster, "survey")
        cluster.api.create(make.pod("vision", "spared", {"spared": "yes"}, node="cpu-1"))
        own = {"kueue_import_namespaces": ["vision"], "kueue_import_rules": [{"skip": True}]}
        said = play(cluster, "survey", batchops_fail_on_drift=True, **own)
        assert ("left outside on purpose" in said, "Run the import" in said) == (True, False)
        cluster.api.patch(cluster.api.get("Pod", "vision", "spared"), {"status": {"phase": "Succeeded"}}, "status")
        files = {path: path.read_text() for path in (tmp_path / "out/localhost").glob("*.yml*")}
        assert "queues.yml is left as it is" in play(cluster, "survey", kueue_survey_proposal_dir=tmp_path / "out")
        assert {path: path.read_text() for path in (tmp_path / "out/localhost").glob("*.yml*")} == files
        again = ModuleProcess("kueue_survey_info", {"kubeconfig": str(cluster.kubeconfig)}).result()
        assert again["proposal"]["queues.yml"] == "# No queue is missing.\n"
        gpus = {
            row["flavor"]: (row["nominal"], row["allocatable"])
            for row in again["report"]["capacity"]
            if row["resource"] == GPU
        }
        assert gpus == {unqueued.A100: ("16", "16"), unqueued.L4: ("12", "12")}
        assert again["report"]["warnings"] == []

        for crd in cluster.api.items("CustomResourceDefinition"):
            if crd["spec"]["group"] == "kueue.x-k8s.io":
                cluster.api.delete(crd)
        wait_for(lambda: "kueue" not in str(cluster.api.request("GET", "/apis")), "Kueue's API to go")
        cluster.api.create(make.pod("vision", "late", node="cpu-1"))
        without_kueue = ModuleProcess("kueue_survey_info", {"kubeconfig": str(cluster.kubeconfig)}).result()
        assert without_kueue["report"]["coverage"][0]["outside"] == "16"
        assert without_kueue["proposal"]["queues.yml"].count("kind: ClusterQueue") == len(
            [*unqueued.TEAMS, "search-services"]
        )


@pytest.mark.timeout(900)
def test_beside_a_real_kueue_nothing_stops_and_new_jobs_go_to_the_right_nodes(tmp_path):
    with real_kueue(tmp_path) as kueue:
        api, kueue.kubelet.node = kueue.cluster.api, None
        kueue.run()
        kueue.cluster.start_scheduler()
        migrate(kueue.cluster, tmp_path / "out")
        for team, wanted in zip(unqueued.TEAMS, (unqueued.L4, unqueued.A100, unqueued.A100), strict=True):
            job = make.job(team, "new", {QUEUE: "main"}, requests={"cpu": "1", GPU: "1"}) | {"status": None}
            job["spec"]["template"]["spec"]["nodeSelector"] = {unqueued.TYPE: wanted}
            job = api.create(job)
            wait_for(lambda job=job: api.fresh(job)["status"].get("ready"), f"the Job of {team} to run")
            (pod,) = api.items("Pod", team, "job-name=new")
            assert api.get("Node", None, pod["spec"]["nodeName"])["metadata"]["labels"][unqueued.TYPE] == wanted
            (workload,) = api.items("Workload", team, f"kueue.x-k8s.io/job-uid={job['metadata']['uid']}")
            assert workload["status"]["admission"]["podSetAssignments"][0]["flavors"][GPU] == wanted
        kueue.catch_up()
        assert [name for namespace, name in kueue.kubelet.deleted if namespace in unqueued.TEAMS] == []
        assert not api.get("PyTorchJob", "vision", "resnet")["spec"].get("runPolicy", {}).get("suspend")
