"""The proposal as files that a person would commit. The same cluster gives the same bytes."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Sequence
from typing import Any

from ...kube.libraries import yaml_library
from ...kube.objects import Json
from ...kueue.api import marks
from ...task.text import printable
from ...task.yaml_types import with_kubectl_types
from ..plan.rollout import Choice

QUEUES_FILE, VARS_FILE, RBAC_FILE, ROLLOUT_FILE = "queues.yml", "vars.yml", "rbac.yml", "rollout.yml"
INVENTORY_HEAD = "# The clusters that were surveyed, in the order of a rollout. Their variables are in host_vars.\n"
_NO_IMPORT = "# No work is left to import.\n"
EMPTY_FILES = {QUEUES_FILE: "# No queue is missing.\n", VARS_FILE: f"{_NO_IMPORT}---\n{{}}\n"}
_ABOUT_QUEUES = """\
Proposed from the work that there is now, and checked so that it can start again on the right nodes.
Each team has what it uses, and a part of what the nodes have left.
In a cohort, each may borrow what the others leave idle. New queues preempt nothing."""
_ABOUT_VARS = "Which work goes to which queue. The folder's inventory has this file through a link in host_vars."
_ABOUT_RULES = f"""\
The rules match only work with no queue label. To move queued work with kueue_import_move,
change toLocalQueue and take {marks.QUEUE} out of that rule's match."""


def queues_text(manifests: Sequence[tuple[str, Json]]) -> str:
    documents = (f"---\n{_comment(comment)}{as_yaml(manifest)}" for comment, manifest in manifests)
    return _comment(_ABOUT_QUEUES) + "".join(documents) if manifests else EMPTY_FILES[QUEUES_FILE]


def vars_text(params: Json, queues_file: str, *, has_errors: bool) -> str:
    """The text of vars.yml, with the import's options. `queues_file` is empty if there are no queues to declare."""
    variables = {"kueue_queues_files": [queues_file]} if queues_file else {}
    if not params["namespaces"]:
        return f"{_NO_IMPORT}---\n{as_yaml(variables)}"
    text = as_yaml(variables | {f"kueue_import_{name}": value for name, value in params.items()})
    if has_errors:
        text += _comment("The survey lists work that cannot be imported yet. This imports the rest.")
        text += "kueue_import_on_error: skip\n"
    about_rules = _comment(_ABOUT_RULES) if "rules" in params else ""
    return f"{_comment(_ABOUT_VARS)}{about_rules}---\n{text}"


def queues_choice(host_folder: str) -> Choice:
    path = posixpath.join("{{ inventory_dir }}", posixpath.basename(host_folder), QUEUES_FILE)
    return Choice("The queues, wherever this folder is.", {"kueue_queues_files": [path]})


def rollout_text(choices: Sequence[Choice]) -> str:
    parts = (_comment(why) + _as_variables(variables) for why, variables in choices)
    return "---\n" + "\n".join(parts)


def inventory_text(hosts: Sequence[str]) -> str:
    return f"{INVENTORY_HEAD}---\nclusters:\n  hosts:\n" + "".join(f"    {json.dumps(host)}:\n" for host in hosts)


def cluster_text(kubeconfig: str, context: str) -> str:
    """The variables that name a host's cluster. Ansible must not take a name with braces for a template."""
    given = {"k8s_kubeconfig": kubeconfig, "k8s_context": context}
    lines = (f"{name}: {'!unsafe ' * ('{' in text)}{json.dumps(text)}\n" for name, text in given.items() if text)
    return "# The cluster that was surveyed.\n---\n" + ("".join(lines) or "{}\n")


def _as_variables(variables: Json) -> str:
    """One variable on each line."""
    return "".join(f"{name}: {json.dumps(value)}\n" for name, value in variables.items())


def _comment(text: str) -> str:
    return "".join(f"# {printable(line)}\n" for line in text.split("\n") if line)


def as_yaml(document: Json) -> str:
    """The document as YAML, quoting any text that Ansible or kubectl would take for a number, a boolean or null."""
    # By way of JSON, so that equal parts are written out and not aliased.
    unshared = json.loads(json.dumps(document))
    yaml = yaml_library()
    dumper = with_kubectl_types(yaml.SafeDumper)
    dumper.add_representer(dict, _represent_map)
    return str(yaml.dump(unshared, Dumper=dumper, sort_keys=False, default_flow_style=None, width=120))


def _represent_map(dumper: Any, entries: Json) -> Any:
    """A selector, and a flavor with one resource, go on one line each."""
    is_short = "matchExpressions" in entries or ("name" in entries and len(entries.get("resources", ())) == 1)
    return dumper.represent_mapping("tag:yaml.org,2002:map", entries, flow_style=is_short or None)
