"""Runs the real ansible-playbook."""

import json
import re
import subprocess
from dataclasses import dataclass

from sandbox.commands import ROOT, sealed_environment, tool


@dataclass
class Played:
    code: int
    output: str

    def recap(self, host="localhost"):
        line = re.search(rf"^{re.escape(host)}\s+: (ok=.*)$", self.output, re.MULTILINE)
        assert line, self.output
        return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", line[1])}


def start_playbook(*arguments, kubeconfig=None, variables=None, env=None, cwd=ROOT):
    extra = ["-e", json.dumps(variables, default=str)] if variables else []
    return subprocess.Popen(
        [tool("ansible-playbook"), *map(str, arguments), *extra],
        cwd=cwd,
        env=sealed_environment(kubeconfig) | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run_playbook(*arguments, **options):
    with start_playbook(*arguments, **options) as process:
        output = process.stdout.read()
    return Played(process.returncode, output)
