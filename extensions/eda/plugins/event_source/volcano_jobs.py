"""The volcano_jobs event source for Event-Driven Ansible."""

from __future__ import annotations

import asyncio
import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from typing import Any

DOCUMENTATION = r"""
short_description: Stream the events of Volcano Jobs, each with the action that Volcano will take
version_added: 1.0.0
description:
  - Lists jobs, their pods, PodGroups and Commands, and then watches them. The first list gives no events.
  - After a lost connection it emits what it missed, once.
  - An event is a prediction as from the volcano_action filter, with C(cluster), C(queue), C(labels) and C(missed).
  - It takes all the connection options and C(K8S_AUTH_) variables of this collection's modules.
options:
  kubeconfig:
    description: The path of a kubeconfig, or a kubeconfig as a dictionary.
    type: raw
  context:
    description: The kubeconfig context. The default is the current one.
    type: str
  namespaces:
    description: The namespaces to watch. The default is the whole cluster.
    type: list
    elements: str
    aliases: [namespace]
  label_selector:
    description: Which jobs, as for kubectl. The default is all.
    type: str
  events:
    description: Which events to emit.
    type: list
    elements: str
    choices:
      [PodFailed, PodEvicted, TaskCompleted, TaskFailed, Unknown, CommandIssued, OutOfSync, PodPending, PodRunning]
    default: [PodFailed, PodEvicted, TaskCompleted, TaskFailed, Unknown, CommandIssued]
notes:
  - An event comes about half a second late, so that the changes of different resources can be put in order.
  - It outlasts any outage. It stops with an error if the first list fails, or if a permission is missing or stays lost.
  - >-
    C(CommandIssued) is emitted when the Command appears: its disappearance could be a withdrawal.
  - As in Volcano, C(TaskFailed) repeats with each update of a pod once the task is over its limit.
  - In text from the cluster, C({) is written as C(\x7b), so that a playbook cannot take it for a template.
"""

EXAMPLES = r"""
- batchops.scheduling.volcano_jobs:
    context: training
    namespaces: [ml]
    events: [PodFailed, PodEvicted]
"""

_PACKAGE = "_batchops_scheduling_module_utils"


async def main(queue: asyncio.Queue[dict[str, Any]], args: dict[str, Any]) -> None:
    # ansible-rulebook runs this file by its path, with no collection importable. So module_utils is found from here.
    if _PACKAGE not in sys.modules:
        spec = importlib.machinery.ModuleSpec(_PACKAGE, None, is_package=True)
        spec.submodule_search_locations = [str(Path(__file__).resolve().parents[4] / "plugins" / "module_utils")]
        sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    await importlib.import_module(f"{_PACKAGE}.volcano.event_source").serve(queue, args)
