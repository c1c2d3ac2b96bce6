"""No credential leaves a module, and Ansible's warnings do, whichever way the module is run.

Ansible's own masking differs from release to release, so `make ansible-versions` runs this file on several.
"""

import json
from dataclasses import dataclass

import pytest

from sandbox.cluster import PRODUCT
from sandbox.commands import ROOT
from sandbox.proxy import Proxy, Reply
from tests.support.playbooks import run_playbook

# Every Python of the run loads this first, and so writes to a file what it would send to the system log.
SITE_CUSTOMIZE = """
import os, sys, syslog

def record(priority, message):
    with open(os.environ["SYSTEM_LOG"], "a", encoding="utf-8") as file:
        print(message, file=file)

syslog.syslog = record
sys.modules["systemd"] = None
"""
WAYS = {"forked": {}, "shipped": {"delegate_to": "localhost"}}
SUCCEEDING = {"inline token", "api_key", "option and alias"}


@dataclass
class Traces:
    """All that a playbook left behind."""

    output: str
    system_log: str
    results: dict


def calls_with_credentials(cluster, echoing_server):
    token = cluster.tokens[PRODUCT]

    def inline(user):
        return {
            "clusters": [
                {"name": "c", "cluster": {"server": cluster.server, "certificate-authority": str(cluster.ca_file)}}
            ],
            "users": [{"name": "u", "user": user}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "c",
        }

    direct = {"host": cluster.server, "api_key": token, "ca_cert": str(cluster.ca_file)}
    plugin = {"command": "false", "args": [f"--key={token}"], "env": [{"name": "KEY", "value": token}]}
    return {
        "inline token": {"kubeconfig": inline({"token": token})},
        "inline token and a bad option": {"kubeconfig": inline({"token": token}), "workers": "many"},
        # The last character keeps ansible-core 2.18 from turning the text into a dictionary.
        "inline text": {"kubeconfig": json.dumps(inline({"token": token}), indent=1) + "!"},
        "inline exec plugin": {"kubeconfig": inline({"exec": plugin})},
        "malformed inline": {"kubeconfig": {"users": 1, "clusters": True, "token": token}},
        "api_key": direct,
        "api_key and a bad option": direct | {"workers": "many"},
        "password": {"host": echoing_server, "username": "me", "password": token, "validate_certs": False},
        "proxy's password": {"kubeconfig": str(cluster.kubeconfig), "proxy": f"ftp://me:{token}@127.0.0.1:1"},
        "echoed api_key": {"host": echoing_server, "api_key": token, "validate_certs": False},
        "echoed inline token": {
            "kubeconfig": inline({"token": token}),
            "host": echoing_server,
            "validate_certs": False,
        },
        "option and alias": direct | {"validate_certs": True, "verify_ssl": True},
    }


def play(folder, calls, way):
    """Run pod_labels once for each call. Credentials come from a file of variables, as Ansible quotes playbooks."""
    tasks = []
    for number, (name, call) in enumerate(calls.items()):
        options = {option: f"{{{{ calls[{json.dumps(name)}].{option} }}}}" for option in call}
        module = {"batchops.scheduling.pod_labels": {"namespaces": ["default"], "labels": {"a": "b"}, **options}}
        tasks.append({"name": name, **module, "register": f"result{number}", "ignore_errors": True, **WAYS[way]})
    registered = ", ".join(f"result{number}" for number in range(len(calls)))
    tasks.append({"ansible.builtin.copy": {"content": f"{{{{ [{registered}] | to_json }}}}", "dest": "results.json"}})
    playbook = [{"hosts": "localhost", "gather_facts": False, "vars_files": ["calls.json"], "tasks": tasks}]
    (folder / "play.yml").write_text(json.dumps(playbook, indent=1))
    (folder / "calls.json").write_text(json.dumps({"calls": calls}, indent=9))
    (folder / "sitecustomize.py").write_text(SITE_CUSTOMIZE)
    env = {
        "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"),
        # Newer releases return a module's options only on request.
        "ANSIBLE_INJECT_INVOCATION": "true",
        "PYTHONPATH": str(folder),
        "SYSTEM_LOG": str(folder / "system.log"),
    }
    played = run_playbook(folder / "play.yml", "-vvvvvv", env=env)
    assert played.code == 0, played.output
    first_task = played.output.split("\nTASK [")[1]
    assert ("Using module file" in first_task) == (way == "shipped")
    results = dict(zip(calls, json.loads((folder / "results.json").read_text()), strict=True))
    return Traces(played.output, (folder / "system.log").read_text(), results)


@pytest.fixture(scope="module", params=WAYS)
def traces(request, cluster, tmp_path_factory):
    refusal = {"kind": "Status", "message": f"{cluster.tokens[PRODUCT]} is not welcome"}
    with Proxy(cluster) as proxy:
        proxy.intercept = lambda _call: Reply(400, json.dumps(refusal).encode())
        return play(tmp_path_factory.mktemp(request.param), calls_with_credentials(cluster, proxy.url), request.param)


def test_the_credentials_still_work(traces):
    assert {name for name, result in traces.results.items() if not result["failed"]} == SUCCEEDING
    assert "******** is not welcome" in traces.results["echoed inline token"]["msg"]
    assert "kubeconfig" in traces.results["malformed inline"]["msg"]


def test_no_credential_is_printed_at_the_highest_verbosity(cluster, traces):
    assert cluster.tokens[PRODUCT] not in traces.output


def test_no_credential_reaches_the_system_log(cluster, traces):
    assert "kubeconfig=(inline)" in traces.system_log
    assert f"kubeconfig={cluster.kubeconfig}" in traces.system_log
    assert cluster.tokens[PRODUCT] not in traces.system_log


def test_no_credential_is_registered(cluster, traces):
    assert [name for name, result in traces.results.items() if cluster.tokens[PRODUCT] in json.dumps(result)] == []


def test_ansibles_own_warning_is_shown(traces):
    assert "[WARNING]: Both option validate_certs and its alias verify_ssl are set." in traces.output
