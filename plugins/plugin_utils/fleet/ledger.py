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
from .state import Cluster, Fleet, Run


class Ledger:
    def __init__(self) -> None:
        self._folder = Path(constants.DEFAULT_LOCAL_TMP, "batchops")  # type: ignore[attr-defined]
        self._run_file = self._folder / "run.json"

    @property
    def begun(self) -> bool:
        return self._run_file.exists()

    def run(self) -> Run:
        return Run(**_read(self._run_file))

    def save_run(self, run: Run) -> None:
        write_whole(self._run_file, json.dumps(asdict(run)))

    def cluster(self, host: str) -> Cluster:
        return Cluster(**_read(self._file(host, "cluster")))

    def save_cluster(self, cluster: Cluster) -> None:
        write_whole(self._file(cluster.host, "cluster"), json.dumps(asdict(cluster)))

    def reports(self, cluster: Cluster) -> dict[str, Json]:
        """The latest report of each role that has run on the cluster."""
        return {role: _read(self._file(cluster.host, role)) for role in cluster.latest}

    def save_report(self, host: str, report: Json) -> None:
        write_whole(self._file(host, report["role"]), json.dumps(report))

    def untold(self, messages: list[str]) -> set[str]:
        """The messages that no earlier call was given. Records them, so that each is shown once in a run."""
        path = self._folder / "told.json"
        told = _read(path) if path.exists() else {}
        write_whole(path, json.dumps(told | dict.fromkeys(messages)))
        return set(messages) - told.keys()

    def fleet(self) -> Fleet:
        if not self.begun:
            raise AnsibleActionFail("The preflight task has not run. Run the playbook from its start.")
        run = self.run()
        return Fleet(run, [self.cluster(host) for host in run.hosts])

    def _file(self, host: str, name: str) -> Path:
        return self._folder / "hosts" / safe_name(host) / f"{name}.json"


def _read(path: Path) -> Json:
    return dict(json.loads(path.read_bytes()))
