"""An inventory from kubeconfig files."""

from __future__ import annotations

DOCUMENTATION = r"""
name: kubeconfig
short_description: One host for each context of a kubeconfig
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Puts a host for each context in the group C(clusters). It reads files only, and contacts no cluster.
  - Each host has the variables C(k8s_kubeconfig) and C(k8s_context), which select its cluster, and C(k8s_cluster),
    C(k8s_server) and C(k8s_namespace) to make groups from. No credential becomes a variable.
  - A host is named after its context, with C(-) for characters that do not suit C(--limit) or a path. The ARN
    C(arn:aws:eks:eu-west-1:111122223333:cluster/prod) gives C(prod.eu-west-1.111122223333).
  - The inventory source is a YAML file of any name.
extends_documentation_fragment:
  - ansible.builtin.constructed
options:
  plugin:
    description: Marks the file as one for this plugin.
    type: str
    required: true
    choices: [batchops.scheduling.kubeconfig]
  kubeconfig:
    description:
      - The kubeconfigs. Each is a path, a wildcard pattern, or paths joined by C(:) to be merged as kubectl does.
      - A relative path starts from the folder of the inventory file.
      - The default is E(KUBECONFIG), else C(~/.kube/config).
    type: list
    elements: str
    default: []
  include:
    description: Wildcard patterns, such as V(*prod*). A context is taken if its name matches one.
    type: list
    elements: str
    default: ["*"]
  exclude:
    description: Wildcard patterns. A context whose name matches one is left out, even if it is included.
    type: list
    elements: str
    default: []
  hostname:
    description: A Jinja expression over the host's variables, for its name in place of the context's.
    type: str
notes:
  - A host whose name would clash with another, or with C(all), C(clusters) or C(localhost), gets a short hash added.
  - For files that all call their context C(default), set O(hostname) to C(k8s_kubeconfig | basename).
"""

EXAMPLES = r"""
---
# Every context that kubectl sees
plugin: batchops.scheduling.kubeconfig

---
# The production clusters on EKS, grouped by region
plugin: batchops.scheduling.kubeconfig
kubeconfig: ~/.kube/fleet
include: ["arn:aws:eks:*"]
exclude: ["*sandbox*"]
compose:
  region: k8s_context.split(':')[3]
groups:
  canaries: "'staging' in k8s_context"
keyed_groups:
  - key: region
    prefix: region

---
# A file for each cluster, all with the same context name
plugin: batchops.scheduling.kubeconfig
kubeconfig: kubeconfigs/*.yaml
hostname: k8s_kubeconfig | basename | splitext | first
"""

from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError, AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Constructable
from ansible.utils.unsafe_proxy import wrap_var

from ..module_utils.kube.errors import Failure
from ..plugin_utils.contexts import host_names, read_contexts

_GROUP = "clusters"


class InventoryModule(BaseInventoryPlugin, Constructable):
    NAME = "batchops.scheduling.kubeconfig"

    inventory: Any

    def verify_file(self, path: str) -> bool:
        return path.endswith((".yml", ".yaml")) and super().verify_file(path)  # type: ignore[no-untyped-call]

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        try:
            self._refuse_unknown_options(self._read_config_data(path))
            options = map(self.get_option, ("kubeconfig", "include", "exclude"))
            contexts = [_as_text(variables) for variables in read_contexts(Path(path).absolute().parent, *options)]
            hosts = host_names([self._name(variables) for variables in contexts])
            for host, variables in zip(hosts, contexts, strict=True):
                self._add(host, variables)
        except Failure as failure:
            raise AnsibleParserError(str(failure)) from None
        # Last, because Ansible keeps the hosts of a source that fails midway, and half a fleet must not pass for it.
        self.inventory.add_group(_GROUP)
        for host in hosts:
            self.inventory.add_child(_GROUP, host)

    def _refuse_unknown_options(self, given: dict[str, Any]) -> None:
        """Fail on an unknown option. Ansible ignores those, and a mistyped `exclude` would widen the fleet."""
        known = self.get_options()
        if unknown := sorted(map(str, given.keys() - known.keys())):
            raise Failure(f"Unknown option {', '.join(unknown)}. The options are {', '.join(sorted(known))}.")

    def _name(self, variables: dict[str, str]) -> str:
        if not (expression := self.get_option("hostname")):
            return str(variables["k8s_context"])
        try:
            return str(self._compose(expression, variables))
        except AnsibleError as error:
            raise Failure(f"hostname failed for the context {variables['k8s_context']!r}: {error}") from None

    def _add(self, host: str, variables: dict[str, str]) -> None:
        self.inventory.add_host(host)
        known = self.inventory.get_host(host).vars
        if any(known.get(name, variables[name]) != variables[name] for name in ("k8s_kubeconfig", "k8s_context")):
            raise Failure(
                f"The context {variables['k8s_context']!r} of {variables['k8s_kubeconfig']} would be the host {host}, "
                "which is another context already. Set hostname to tell them apart, or exclude one."
            )
        for name, value in variables.items():
            self.inventory.set_variable(host, name, value)
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, host, strict=strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, host, strict=strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host, strict=strict)


def _as_text(variables: dict[str, str]) -> dict[str, str]:
    """The variables, with those that hold a brace marked unsafe. Before 2.19, Ansible would template them."""
    return {name: wrap_var(value) if "{" in value else value for name, value in variables.items()}
