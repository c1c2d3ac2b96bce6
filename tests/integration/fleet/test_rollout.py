"""rollout.yml on three real API servers, of which the last serves Kueue's older API."""

import json
import re
import uuid

import pytest

from sandbox import objects as make
from sandbox.cluster import PRODUCT
from sandbox.processes import free_port
from sandbox.proxy import Proxy, refusal
from tests.integration.fleet.scene import asking_for, imported, seed, write_inventory
from tests.support.playbooks import run_playbook

pytestmark = pytest.mark.xdist_group("fleet")


class Fleet:
    """One test's namespace on each cluster, and an inventory that it can edit between runs."""

    def __init__(self, clusters, folder):
        self.clusters, self.folder, self.reports = clusters, folder, folder / "reports"
        self.ns = f"t{uuid.uuid4().hex[:10]}"
        self.hosts = {name: {"k8s_kubeconfig": cluster.kubeconfig} for name, cluster in clusters.items()}
        self.variables = {"batchops_report_dir": self.reports, **asking_for(self.ns, "kueue_import")}
        for cluster in clusters.values():
            seed(cluster.api, self.ns)

    def run(self, *arguments, playbook="playbooks/rollout.yml", code=0, **options):
        self._marks = {name: cluster.audit_mark() for name, cluster in self.clusters.items()}
        inventory = write_inventory(self.folder, self.hosts, self.variables)
        played = run_playbook(playbook, "-i", inventory, *arguments, **options)
        assert played.code == code, played.output
        return played.output

    def cut_off(self, name):
        cluster, nowhere = self.clusters[name], f"https://127.0.0.1:{free_port()}"
        self.hosts[name]["k8s_kubeconfig"] = cluster.write_kubeconfig("down", cluster.tokens[PRODUCT], nowhere)

    @property
    def written(self):
        """The clusters that the last run wrote to, by their audit logs."""
        return "".join(name for name, cluster in self.clusters.items() if cluster.writes_since(self._marks[name]))

    @property
    def imported(self):
        return [imported(cluster.api, self.ns) for cluster in self.clusters.values()]

    def times(self, name):
        events = self.clusters[name].requests_since(self._marks[name])
        writes = [e for e in events if e["verb"] in ("create", "patch") and "dryRun" not in e["requestURI"]]
        return [e["requestReceivedTimestamp"] for e in writes if "/selfsubject" not in e["requestURI"]]

    def report(self, host, role="kueue_import"):
        return json.loads((self.reports / host / f"{role}.json").read_text())

    def text(self, name):
        return (self.reports / name).read_text()


@pytest.fixture
def fleet(clusters, tmp_path):
    return Fleet(clusters, tmp_path)


def refuse_writes(call):
    return refusal(403) if call.is_write else call.forward()


def test_a_clean_rollout_then_no_change_then_drift(fleet):
    fleet.hosts["a"] |= asking_for(fleet.ns, "gang", "volcano_podgroups", "volcano_jobs")
    # Set for the nightly check, it must not stop a real rollout.
    fleet.variables["batchops_fail_on_drift"] = True
    fleet.run()
    assert fleet.imported == [2, 2, 2]
    assert max(fleet.times("a")) < min(fleet.times("b")) < max(fleet.times("b")) < min(fleet.times("c"))
    for name, cluster in fleet.clusters.items():
        assert {w["apiVersion"] for w in cluster.api.items("Workload", fleet.ns)} == {f"kueue.x-k8s.io/{cluster.kueue}"}
        kinds = ("PodGroup.scheduling.volcano.sh", "PodDisruptionBudget", "Command")
        assert [len(cluster.api.items(kind, fleet.ns)) for kind in kinds] == ([2, 1, 1] if name == "a" else [0, 0, 0])
        assert (fleet.report(name)["dry_run"], fleet.report(name)["summary"]["imported"]) == (False, 2)
    assert fleet.text("summary.md").startswith("## Done: 3 of 3 clusters changed")
    assert f"| `c` | `{fleet.ns}` | `{fleet.ns}` | `cpu` | `0` | `2` | `8` |" in fleet.text("summary.md")
    assert "trainer-1" in fleet.text("index.html")
    for line in (
        'batchops_import_objects{cluster="c",role="kueue_import",dry_run="false",outcome="imported"} 2',
        'batchops_podgroups{cluster="a",role="gang",dry_run="false",outcome="created"} 1',
        'batchops_disruption_budgets{cluster="a",role="gang",dry_run="false",outcome="created"} 1',
        "batchops_last_run_failed 0",
    ):
        assert line in fleet.text("metrics.prom").splitlines()

    quiet = fleet.run()
    assert quiet.count("changed=0") == 3
    assert len(re.findall(r"(?m)^(?:\w+: )?\[c\]|^c ", quiet)) == 3 + 3, "three, and one for each role of others"
    assert quiet.count("CLUSTER  STATUS") == 1
    assert fleet.written == ""
    assert fleet.text("summary.md").startswith("## Nothing to change")

    api = fleet.clusters["a"].api
    api.create(make.pod(fleet.ns, "late", {"queued": "yes"}, node=fleet.ns))
    api.delete(api.get("PodDisruptionBudget", fleet.ns, "resnet"))
    output = fleet.run("--check", code=2)
    assert fleet.written == ""
    assert "Drift: a real run of kueue_import" in output
    assert "Drift: a real run of gang would make 1 change(s)" in output
    assert re.findall(r"(?m)^fatal: \[(\w+)\]", output) == ["a"]
    assert output.count("[ERROR]") <= 1
    assert fleet.text("summary.md").startswith("## Drift on 1 of 3 clusters")


def test_a_bad_plan_on_the_last_cluster_means_no_write_anywhere_unless_it_is_left_out(fleet):
    api = fleet.clusters["c"].api
    api.delete(api.get("LocalQueue", fleet.ns, "main"))
    fleet.run("-e", "ansible_check_mode=false", "-e", "kueue_import_dry_run=false", code=2)
    assert fleet.written == ""
    assert fleet.text("summary.md").startswith("## Nothing was changed: the plan failed on 1 of 3 clusters")
    assert fleet.report("c")["errors"][0]["message"] in fleet.text("summary.md")
    assert (fleet.report("a")["dry_run"], fleet.report("a")["summary"]["imported"]) == (True, 2)

    fleet.run("-e", "batchops_on_plan_error=skip")
    assert (fleet.written, fleet.imported) == ("ab", [2, 2, 0])
    assert fleet.text("summary.md").startswith("## Done: 2 of 3 clusters changed; 1 left out")


def test_an_unreachable_cluster_means_no_write_anywhere_unless_it_is_left_out(fleet):
    fleet.cut_off("a")
    fleet.run(code=2)
    assert fleet.written == ""
    assert "| `a` | unreachable |" in fleet.text("summary.md")
    assert "no reply from" in fleet.report("a")["errors"][0]["message"]
    assert "batchops_last_run_failed 1" in fleet.text("metrics.prom")

    fleet.hosts["a"]["batchops_on_plan_error"] = "skip"
    assert "a is left out" in fleet.run("--limit", "a,b")
    assert fleet.written == "b"
    assert "every cluster was left out" in fleet.run("--limit", "a", code=2)


def test_a_canary_that_fails_in_apply_leaves_later_waves_untouched(fleet):
    with Proxy(fleet.clusters["a"]) as proxy:
        proxy.intercept = refuse_writes
        fleet.hosts["a"]["k8s_kubeconfig"] = proxy.kubeconfig
        fleet.run("-e", "batchops_on_plan_error=skip", code=2)
    assert fleet.written == ""
    assert fleet.text("summary.md").startswith("## Stopped after wave 1 of 3: 1 of 3 clusters failed")
    assert (fleet.report("a")["failed"], fleet.report("a")["dry_run"]) == (True, False)
    assert "| `c` | planned | 3 |" in fleet.text("summary.md")


def test_a_wave_with_a_failure_is_finished_and_is_the_last(fleet):
    fleet.variables["batchops_serial"] = [2, 1]
    fleet.hosts["b"] |= asking_for(fleet.ns, "volcano_podgroups")
    with Proxy(fleet.clusters["a"]) as proxy:
        proxy.intercept = refuse_writes
        fleet.hosts["a"]["k8s_kubeconfig"] = proxy.kubeconfig
        fleet.run(code=2, env={"ANSIBLE_STRATEGY": "free"})
    assert (fleet.written, fleet.imported) == ("b", [0, 2, 0])
    assert fleet.report("b", "volcano_podgroups")["dry_run"] is False
    assert fleet.text("summary.md").startswith("## Stopped after wave 1 of 2")


def test_check_diff_limit_and_tags_and_no_report_of_an_earlier_run(fleet):
    fleet.variables |= asking_for(fleet.ns, "volcano_podgroups")
    output = fleet.run("--check", "--diff", "--limit", "a,b", "-e", "ansible_check_mode=false")
    assert fleet.written == ""
    assert f"\n~ Pod {fleet.ns}/trainer-0: " in output
    assert fleet.text("summary.md").startswith("## Plan: 2 of 2 clusters would change")

    fleet.run("--limit", "b", "--tags", "volcano_podgroups")
    assert (fleet.written, fleet.imported) == ("b", [0, 0, 0])
    assert [path.name for path in (fleet.reports / "b").iterdir()] == ["volcano_podgroups.json"]
    for name in ("summary.md", "index.html", "metrics.prom"):
        assert not any(old in fleet.text(name) for old in ("kueue_import", "`a`", '"a"'))


def test_a_warning_is_shown_once_for_all_clusters_and_waves(fleet):
    for cluster in fleet.clusters.values():
        cluster.api.create(make.pod(fleet.ns, "large", {"queued": "yes"}, node=fleet.ns, requests={"cpu": "9"}))
    output = fleet.run("--limit", "a,b")
    warnings = fleet.report("b")["warnings"]
    assert warnings
    for warning in warnings:
        assert output.count(warning) == 1
        assert output.index(f"[WARNING]: a, b: {warning}") < output.index("CLUSTER  STATUS")


def test_a_relative_kubeconfig_is_the_same_file_for_the_preflight_and_the_modules(fleet):
    (fleet.folder / "beside-inventory").write_text(fleet.clusters["a"].kubeconfig.read_text())
    fleet.hosts["a"]["k8s_kubeconfig"] = "beside-inventory"
    fleet.run("--limit", "a")
    assert fleet.written == "a"


def test_an_import_that_is_a_dry_run_stays_one(fleet):
    fleet.hosts["a"] |= {"kueue_import_dry_run": True, **asking_for(fleet.ns, "volcano_podgroups")}
    assert "kueue_import_dry_run=false" in fleet.run("--limit", "a")
    assert (fleet.written, fleet.imported) == ("a", [0, 0, 0])


def test_an_invalid_variable_is_a_failed_plan_and_is_in_the_reports(fleet):
    fleet.hosts["c"]["kueue_import_on_error"] = "carry-on"
    fleet.run("--limit", "b,c", code=2)
    assert fleet.written == ""
    assert "carry-on" in fleet.text("summary.md")
    assert "carry-on" in fleet.report("c")["errors"][0]["message"]


@pytest.mark.parametrize("playbook", ["playbooks/rollout.yml", "import.yml"])
def test_two_hosts_that_reach_one_cluster_by_different_urls(fleet, playbook):
    with Proxy(fleet.clusters["b"]) as proxy:
        fleet.hosts["c"]["k8s_kubeconfig"] = proxy.kubeconfig
        output = fleet.run("-e", "batchops_on_plan_error=skip", playbook=playbook, code=2)
    assert fleet.written == ""
    assert "This host is the same cluster as b" in output
    assert "| `a` | not run |" in fleet.text("summary.md")


@pytest.mark.parametrize("playbook", ["playbooks/rollout.yml", "import.yml"])
def test_a_host_that_names_no_cluster_never_gets_the_current_one(fleet, playbook):
    fleet.hosts["c"] = {}
    output = fleet.run(playbook=playbook, kubeconfig=fleet.clusters["c"].kubeconfig, code=2)
    assert fleet.written == ""
    assert "neither k8s_kubeconfig nor k8s_context" in output


def test_import_yml_goes_on_past_an_unreachable_cluster_and_reports_it(fleet):
    fleet.cut_off("a")
    fleet.run("--limit", "a,b", playbook="import.yml", code=2)
    assert fleet.written == "b"
    assert fleet.text("summary.md").startswith("## 1 of 2 clusters failed")


def test_a_report_folder_that_cannot_be_written_stops_it_before_any_write(fleet):
    fleet.reports.write_text("a file")
    assert "Check batchops_report_dir" in fleet.run("--limit", "a", code=2)
    assert fleet.written == ""


def test_contexts_named_as_on_eks_through_the_inventory_plugin(fleet):
    arn = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"
    document = json.loads(fleet.clusters["a"].kubeconfig.read_text())
    document["contexts"][0]["name"] = arn
    (fleet.folder / "config").write_text(json.dumps(document))
    source = fleet.folder / "fleet.yml"
    source.write_text(json.dumps({"plugin": "batchops.scheduling.kubeconfig", "kubeconfig": "config"}))
    fleet.hosts = {"arn:static/b": {"k8s_kubeconfig": json.loads(fleet.clusters["b"].kubeconfig.read_text())}}
    fleet.run("-i", source, "-e", "batchops_serial=2")
    assert fleet.imported == [2, 2, 0]
    assert fleet.report("prod.eu-west-1.111122223333")["cluster"]["context"] == arn
    assert len(list(fleet.reports.glob("*/kueue_import.json"))) == 2


def test_a_back_out_plans_until_its_own_switch_is_set_and_then_goes_in_waves(fleet):
    backout = {"playbook": "playbooks/backout.yml"}
    fleet.run("-e", "kueue_backout_dry_run=false")
    assert fleet.imported == [2, 2, 2]

    assert "with kueue_backout_dry_run=false" in fleet.run(**backout)
    assert fleet.written == ""
    assert fleet.report("b", "kueue_backout")["summary"]["removed"] == 2

    fleet.variables |= {"kueue_import_dry_run": True, "kueue_backout_dry_run": False}
    fleet.run(**backout)
    assert fleet.imported == [0, 0, 0]
    assert max(fleet.times("a")) < min(fleet.times("b") + fleet.times("c"))
    assert not fleet.report("b", "kueue_backout")["dry_run"]

    fleet.run(**backout)
    assert fleet.written == ""


def test_unmapped_work_holds_up_no_rollout_and_fails_a_drift_check_without_a_survey(fleet):
    fleet.hosts["c"]["kueue_import_rules"] = [{"match": {"labels": {"other": "work"}}, "toLocalQueue": "main"}]
    assert "it has no mapping" in fleet.run("--limit", "b,c")
    assert fleet.imported == [0, 2, 0]
    assert "Work has leaked" in fleet.run("--limit", "b,c", "--check", "-e", "batchops_fail_on_drift=true", code=2)
    assert fleet.text("summary.md").startswith("## Drift on 1 of 2 clusters")
