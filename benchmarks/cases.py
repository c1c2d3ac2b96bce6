"""The cases. Each yields one measurement for each contender, in turn, so that rounds alternate."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from sandbox.cluster import PRODUCT, Cluster
from sandbox.commands import tool

from .clusters import Clusters, Layout
from .delay import delayed
from .fleet import inventory_of
from .measure import Measurement, measure
from .replay import replaying, replaying_lists
from .waiting import nth_workload

Results = Iterator[tuple[str, Measurement]]

FIVE_THOUSAND = Layout(5000, 10)
IMPORTER = os.environ.get("KUEUE_IMPORTER_BIN")


def _ours(playbook: str = "import.yml", /, **options: object) -> list[str]:
    mapping = {"queue_label": "queue", "queue_mapping": {"main": "main"}}
    variables = {"namespace_selector": "batch=true", "dry_run": False, **mapping, **options}
    return [
        tool("ansible-playbook"),
        playbook,
        "-e",
        json.dumps({f"kueue_import_{k}": v for k, v in variables.items()}),
    ]


def _importer(layout: Layout, *options: str) -> list[str]:
    mapping = ["--queuelabel=queue", "--queuemapping=main=main"]
    return [str(IMPORTER), "import", "--dry-run=false", f"--namespace={','.join(layout.names)}", *mapping, *options]


def _bare(cluster: Cluster, workers: int, file_name: str = "kubeconfig", loop: str = "bare_loop") -> list[str]:
    return [sys.executable, "-m", f"benchmarks.{loop}", str(cluster.folder / file_name), str(workers)]


def _imported(cluster: Cluster, layout: Layout, measurement: Measurement) -> Measurement:
    """A contender that did less than the whole job does not get a time."""
    left = cluster.api.items("Pod", selector="!kueue.x-k8s.io/managed")
    if left or measurement.writes < 3 * layout.pods:
        raise SystemExit(f"{len(left)} pods were not imported, in {measurement.writes} writes")
    return measurement


def unlimited(clusters: Clusters) -> Results:
    """5,000 small pods with no rate limit: the first run and the second"""
    contenders = {"import.yml": _ours(qps=0)}
    if IMPORTER:
        contenders["Kueue's importer"] = _importer(FIVE_THOUSAND, "--qps=100000", "--burst=100000")
    for name, command in contenders.items():
        with clusters.fresh(FIVE_THOUSAND) as cluster:
            yield name, _imported(cluster, FIVE_THOUSAND, measure(cluster, command))
            yield f"{name}, second run", measure(cluster, command)
    with clusters.fresh(FIVE_THOUSAND) as cluster:
        yield "bare loop", _imported(cluster, FIVE_THOUSAND, measure(cluster, _bare(cluster, 8)))
        yield "bare read", measure(cluster, _bare(cluster, 8, loop="bare_read"))


def defaults(clusters: Clusters) -> Results:
    """5,000 small pods, each tool at its defaults"""
    for name, command in {
        "import.yml": _ours(),
        **({"Kueue's importer": _importer(FIVE_THOUSAND)} if IMPORTER else {}),
    }.items():
        with clusters.fresh(FIVE_THOUSAND) as cluster:
            yield name, _imported(cluster, FIVE_THOUSAND, measure(cluster, command))


def scale(clusters: Clusters) -> Results:
    """Pods of 8 KB in 20 namespaces"""
    for pods in (2000, 20000):
        layout = Layout(pods, 20, realistic=True)
        with clusters.fresh(layout) as cluster:
            yield f"{pods:,} pods", _imported(cluster, layout, measure(cluster, _ours()))


def hold(clusters: Clusters) -> Results:
    """4,000 small pods in one LocalQueue"""
    with clusters.fresh(layout := Layout(4000, 1)) as cluster:
        yield "import.yml", _imported(cluster, layout, measure(cluster, _ours(qps=0)))


def huge(clusters: Clusters) -> Results:
    """The plan and the survey of thirty pods to a node, from replayed lists"""
    with clusters.fresh(layout := Layout(0, 50)) as cluster:
        for nodes in (500, 5000):
            with replaying(cluster, layout.names, nodes, 30 * nodes) as kubeconfig:
                plan = _ours(dry_run=True, probe_writes=False)
                yield f"the plan, {30 * nodes:,} pods", measure(cluster, plan, kubeconfig)
                survey = [tool("ansible-playbook"), "playbooks/survey.yml"]
                yield f"the survey, {30 * nodes:,} pods", measure(cluster, survey, kubeconfig)


def wide(clusters: Clusters) -> Results:
    """Two pods to a namespace, each with a ReplicaSet of its own"""
    for namespaces in (50, 500):
        layout = Layout(2 * namespaces, namespaces, 10 * namespaces, with_owners=True)
        with clusters.fresh(layout) as cluster:
            yield (
                f"{namespaces} namespaces, {layout.nodes:,} nodes",
                _imported(cluster, layout, measure(cluster, _ours())),
            )


def distant(clusters: Clusters) -> Results:
    """5,000 small pods, 50 ms to the server, 32 workers, no rate limit"""
    for name in ("import.yml", "bare loop"):
        with clusters.fresh(FIVE_THOUSAND) as cluster, delayed(cluster.port, 0.05) as port:
            kubeconfig = cluster.write_kubeconfig("far", cluster.tokens[PRODUCT], f"https://127.0.0.1:{port}")
            command = _bare(cluster, 32, "far") if name == "bare loop" else _ours(qps=0, workers=32)
            yield name, _imported(cluster, FIVE_THOUSAND, measure(cluster, command, kubeconfig))


def idle(clusters: Clusters) -> Results:
    """Nothing to do on a cluster of 20 pods"""
    with clusters.fresh(Layout(20, 2)) as cluster:
        empty = cluster.folder / "empty.yml"
        empty.write_text("- {hosts: localhost, gather_facts: false, tasks: []}\n")
        measure(cluster, _ours())
        for _ in range(5):
            yield "import.yml", measure(cluster, _ours())
            yield "an empty playbook", measure(cluster, [tool("ansible-playbook"), str(empty)])


def crowded(clusters: Clusters) -> Results:
    """Nothing to do among 20 pods, on a cluster with 20,000 Workloads in other namespaces"""
    survey = [tool("ansible-playbook"), "playbooks/survey.yml", "-e", "kueue_survey_namespace_selector=batch=true"]
    sizes: list[int] = []
    with clusters.fresh(Layout(20, 2, others=20_000)) as cluster, delayed(cluster.port, 0, sizes) as port:
        measure(cluster, _ours())
        kubeconfig = cluster.write_kubeconfig("counted", cluster.tokens[PRODUCT], f"https://127.0.0.1:{port}")
        for name, command in (("import.yml", [*_ours(), "--check"]), ("survey.yml", survey)):
            sizes.clear()
            yield name, replace(measure(cluster, command, kubeconfig), kilobytes=sum(sizes) // 1000)


def fleet(clusters: Clusters) -> Results:
    """The drift check of clusters with 20 imported pods and routing, with 10 forks"""
    with clusters.fresh(Layout(20, 2)) as cluster:
        rollout = [*_ours("playbooks/rollout.yml"), "-e", "kueue_routing_mode=route"]
        measure(cluster, rollout)
        check = [*rollout, "--check", "-e", "batchops_fail_on_drift=true"]
        for hosts in (50, 200):
            with inventory_of(cluster, hosts) as inventory:
                options = ["--inventory", str(inventory), "--forks", "10"]
                reports = ["-e", json.dumps({"batchops_report_dir": str(cluster.folder / "reports")})]
                yield f"{hosts} clusters", measure(cluster, [*check, *options, *reports])
                if hosts == 50:
                    yield "a ping of 50", measure(cluster, [tool("ansible"), "clusters", "-m", "ping", *options])


def gangs(clusters: Clusters) -> Results:
    """A PodGroup and a budget for each of 1,000 PyTorchJobs, with no rate limit"""
    layout = Layout(0, 10, training_jobs=1000)
    variables = json.dumps({"gang_namespace_selector": "batch=true", "gang_qps": 0})
    for name in ("gang.yml", "bare loop"):
        with clusters.fresh(layout) as cluster:
            ours = [tool("ansible-playbook"), "playbooks/gang.yml", "-e", variables]
            measurement = measure(cluster, _bare(cluster, 8, loop="bare_gangs") if name == "bare loop" else ours)
            if measurement.writes != 2 * layout.training_jobs:
                raise SystemExit(f"{name} made {measurement.writes} writes")
            yield name, measurement


def explain(clusters: Clusters) -> Results:
    """Explaining the Workloads that wait in 200 queues. With none, each contender shows what its start costs"""
    playbook = [tool("ansible-playbook"), "playbooks/explain.yml"]
    for waiting in (0, 10_000):
        with clusters.fresh(Layout(0, 200, waiting=waiting)) as cluster:
            yield f"explain.yml, {waiting:,}", measure(cluster, playbook)
            yield f"a list, {waiting:,}", measure(cluster, _bare(cluster, 1, loop="waiting"))
    with clusters.fresh(layout := Layout(0, 200, waiting=10_000)) as cluster:
        for waiting in (10_000, 100_000):
            listed = ("WorkloadList", partial(nth_workload, layout.names), 400 + waiting)
            with replaying_lists(cluster, {cluster.api.path("Workload"): listed}) as kubeconfig:
                yield f"explain.yml, {waiting:,} replayed", measure(cluster, playbook, kubeconfig)


CASES: dict[str, Callable[[Clusters], Results]] = {
    case.__name__: case
    for case in (unlimited, defaults, scale, hold, huge, wide, distant, idle, crowded, fleet, gangs, explain)
}
