"""Where the forks of one run share what they learn.

It lies in the folder that Ansible makes for each run and removes at its end, so nothing in it is from an earlier one.
Each host writes only its own files.
"""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

from ansible import constants
from ansible.errors import AnsibleActionFail

from ...module_utils.kube.objects import Json
from ..report_files import safe_name, write_whole
from .state import STAGE_VARIABLE, Cluster, Fleet, Run

_FOLDER = Path(constants.DEFAULT_LOCAL_TMP, "batchops")  # type: ignore[attr-defined]
_RUN, _TOLD = _FOLDER / "run.json", _FOLDER / "told.json"


def has_begun() -> bool:
    return _RUN.exists()


def is_in_a_fleet(task_vars: Json) -> bool:
    """Whether a task is part of one of our playbooks, and that runs on several hosts."""
    return STAGE_VARIABLE in task_vars and len(read_run().hosts) > 1


def read_run() -> Run:
    return Run(**_read(_RUN))


def save_run(run: Run) -> None:
    write_whole(_RUN, json.dumps(asdict(run)))


def read_cluster(host: str) -> Cluster:
    return Cluster(**_read(_file(host, "cluster")))


def save_cluster(cluster: Cluster) -> None:
    write_whole(_file(cluster.host, "cluster"), json.dumps(asdict(cluster)))


def read_reports(cluster: Cluster) -> dict[str, Json]:
    """The latest report of each role that has run on the cluster."""
    return {role: _read(_file(cluster.host, role)) for role in cluster.latest}


def save_report(host: str, report: Json) -> None:
    write_whole(_file(host, report["role"]), json.dumps(report))


def read_fleet() -> Fleet:
    if not has_begun():
        raise AnsibleActionFail("The preflight task has not run. Run the playbook from its start.")
    run = read_run()
    return Fleet(run, [read_cluster(host) for host in run.hosts])


def not_shown_yet(messages: list[str]) -> set[str]:
    """The messages that no earlier call was given. Records them, so that each is shown once in a run."""
    told = _read(_TOLD) if _TOLD.exists() else {}
    write_whole(_TOLD, json.dumps(told | dict.fromkeys(messages)))
    return set(messages) - told.keys()


def _file(host: str, name: str) -> Path:
    return _FOLDER / "hosts" / safe_name(host) / f"{name}.json"


def _read(path: Path) -> Json:
    return dict(json.loads(path.read_bytes()))
