"""What a checkout of the collection offers its users, as a flat map from names to what is promised of each."""

import ast
import json
import subprocess

import yaml
from prometheus_client.parser import text_string_to_metric_families

from sandbox.commands import sealed_environment, tool
from tests.integration.fleet.scene import asking_for, seed, write_inventory
from tests.support.playbooks import run_playbook

_PROMISED = ("type", "elements", "default", "choices", "aliases", "required")


def documented(root):
    dump = subprocess.run(
        [tool("ansible-doc"), "--metadata-dump", "batchops.scheduling"],
        env=sealed_environment() | {"ANSIBLE_COLLECTIONS_PATH": str(root / "collections")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    found = {}
    for kind, pages in json.loads(dump.stdout)["all"].items():
        for name, page in pages.items() if kind != "keyword" else ():
            name = f"{kind} {name.removeprefix('batchops.scheduling.')}"
            options = (page["entry_points"]["main"] if kind == "role" else page["doc"]).get("options")
            found |= {
                name: {},
                **_entries(f"{name} option ", options),
                **_entries(f"{name} return ", page.get("return")),
            }
    for path in root.glob("roles/*/defaults/main.yml"):
        found |= {f"default {name}": {"default": value} for name, value in yaml.safe_load(path.read_text()).items()}
    for path in root.glob("extensions/eda/plugins/event_source/*.py"):
        [text] = (
            node.value.value
            for node in ast.parse(path.read_text()).body
            if isinstance(node, ast.Assign) and node.targets[0].id == "DOCUMENTATION"
        )
        found |= _entries(f"event source {path.stem} option ", yaml.safe_load(text)["options"])
    for pattern in ("import.yml", "playbooks/*.yml", "extensions/eda/rulebooks/*.yml"):
        found |= {f"file {path.relative_to(root)}": {} for path in root.glob(pattern)}
    groups = yaml.safe_load((root / "meta/runtime.yml").read_text())["action_groups"]
    return found | {f"action group {group} {module}": {} for group, modules in groups.items() for module in modules}


def reported(root, api, ns, kubeconfig, folder):
    """The files, fields and metrics that a real rollout of the first four roles leaves."""
    seed(api, ns)
    variables = asking_for(ns, "kueue_import", "gang", "volcano_podgroups", "volcano_jobs")
    reports = folder / "reports"
    inventory = write_inventory(
        folder, {"eu": {"k8s_kubeconfig": kubeconfig}}, variables | {"batchops_report_dir": reports}
    )
    played = run_playbook(root / "playbooks/rollout.yml", "-i", inventory)
    assert played.code == 0, played.output
    found = {f"report {path.relative_to(reports)}": {} for path in reports.rglob("*.*")}
    for path in reports.glob("eu/*.json"):
        found |= _fields(f"report field {path.stem}", json.loads(path.read_text()))
    for family in text_string_to_metric_families((reports / "metrics.prom").read_text()):
        for sample in family.samples:
            found[" ".join(["metric", sample.name, *map("=".join, sorted(sample.labels.items()))])] = {}
    return found


def broken(promised, offered):
    """The promises that are not kept. Choices and aliases may be added, and an option need not stay required."""
    for name, then in promised.items():
        if (now := offered.get(name)) is None:
            yield f"{name} is gone"
            continue
        for key in ("type", "elements", "default"):
            if then.get(key) != now.get(key):
                yield f"{name}: {key} was {then.get(key)!r}, and is {now.get(key)!r}"
        if "choices" in now and not ("choices" in then and set(then["choices"]) <= set(now["choices"])):
            yield f"{name} has lost choices"
        if not set(then.get("aliases", [])) <= set(now.get("aliases", [])):
            yield f"{name} has lost aliases"
    for name, now in offered.items():
        parent = name.rpartition(".")[0] or name.partition(" option ")[0]
        if now.get("required") and parent in promised and not promised.get(name, {}).get("required"):
            yield f"{name} has become required"


def _entries(prefix, entries):
    found = {}
    for name, entry in (entries or {}).items():
        found[prefix + name] = {key: entry[key] for key in _PROMISED if entry.get(key) is not None}
        found |= _entries(f"{prefix}{name}.", entry.get("suboptions") or entry.get("options") or entry.get("contains"))
    return found


def _fields(path, value):
    found = {path: {"type": type(value).__name__}}
    if isinstance(value, dict):
        for key, inner in value.items():
            found |= _fields(f"{path}.{key}", inner)
    for inner in value if isinstance(value, list) else ():
        found |= _fields(f"{path}[]", inner)
    return found
