"""From no queues to every GPU under quota: survey, read the proposal, roll out, and turn the work over."""

from __future__ import annotations

import shutil

from ..commands import ROOT
from . import turnover, unqueued, waiting
from .stage import STATE, confirm_no_writes, play, seeded_cluster

PROPOSAL = (STATE / "proposal").relative_to(ROOT)
ROLLOUT = ("playbooks/rollout.yml", "-i", f"{PROPOSAL}/inventory.yml")


def show() -> None:
    # A survey would keep the files of the last demo.
    shutil.rmtree(ROOT / PROPOSAL, ignore_errors=True)
    with seeded_cluster("unqueued", seed=unqueued.seed) as cluster:
        kubeconfig, work = cluster.kubeconfig, turnover.manifests(cluster.api)
        play("Survey the cluster", kubeconfig, "playbooks/survey.yml", "-e", f"kueue_survey_proposal_dir={PROPOSAL}")
        for name in ("localhost/queues.yml", "localhost/vars.yml", "host_vars/localhost/rollout.yml"):
            lines = (ROOT / PROPOSAL / name).read_text(encoding="utf-8").splitlines()
            print(
                f"\n\n### Read the proposal\n$ head -n 50 {PROPOSAL}/{name}",
                *lines[:50],
                sep="\n",
                flush=True,
            )
        play("Plan the queues, the import and the routes together", kubeconfig, *ROLLOUT, "--check")
        real = (*ROLLOUT, "-e", '{"kueue_survey_min_coverage": {"nvidia.com/gpu": 100}}')
        play("Roll out, and require every GPU under quota", kubeconfig, *real)
        mark = cluster.audit_mark()
        play("Run it again", kubeconfig, *real)
        confirm_no_writes(cluster, mark)
        waiting.show(cluster)
        turnover.show(cluster.api, work)
