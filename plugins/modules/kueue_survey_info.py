#!/usr/bin/python
"""The kueue_survey_info module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kueue_survey_info
short_description: Say how much of a cluster runs under quota, and propose its queues
version_added: 1.1.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - For each resource, it tells what the nodes have, what runs under Kueue's quota and what runs outside it, and why.
  - It proposes the flavors and queues that are missing or out of step with the nodes, and
    the variables of an import into them.
  - It writes nothing to the cluster, and works before Kueue is installed.
extends_documentation_fragment:
  - batchops.scheduling.cluster
options:
  namespaces:
    description: The namespaces to look at. The default is all but the system's own.
    type: list
    elements: str
  namespace_selector:
    description: A label selector for more namespaces.
    type: str
  team_label:
    description:
      - The label of pods, their topmost owners or their namespaces that names a team.
      - Without it, a team is a namespace.
    type: str
  min_coverage:
    description: From resources to the percentage of their use that must be under quota. The run fails below it.
    type: dict
    default: {}
  import_report:
    description:
      - The C(report) of M(batchops.scheduling.kueue_import) on this cluster.
      - The remedies then follow that import's settings, and the report names the C(leaks).
    type: dict
    version_added: 1.2.0
  forecast:
    description: If O(import_report) is of a plan, forecast the coverage after it, and judge that by O(min_coverage).
    type: bool
    default: true
    version_added: 1.2.0
  allow_late_work:
    description: Only warn where O(min_coverage) is missed because of work that is newer than C(created_before).
    type: bool
    default: false
    version_added: 1.2.0
  planned_queues:
    description:
      - What M(batchops.scheduling.kueue_queues) returns as C(planned) in check mode.
      - The survey then also warns where those queues would not match the nodes.
    type: list
    elements: dict
    version_added: 1.2.0
  planned_routes:
    description: What M(batchops.scheduling.kueue_routing) returns as C(planned). C(not_routed) then follows it.
    type: dict
    version_added: 1.2.0
  proposal_dir:
    description:
      - A folder on the controller, which gets the proposal as C(<host>/queues.yml) and C(<host>/vars.yml),
        the roles that it needs as C(<host>/rbac.yml), and C(inventory.yml) with its C(host_vars).
      - A file that is there and differs is kept, and the new text goes beside it as C(*.new).
    type: str
  kueue_namespace:
    description: Where Kueue's ConfigMap is, if its webhook configuration does not tell.
    type: str
    default: kueue-system
  kueue_version:
    description: Kueue's version, such as v0.19.2, for where the tag of its manager's image does not tell.
    type: raw
seealso:
  - module: batchops.scheduling.kueue_import
  - module: batchops.scheduling.kueue_queues
notes:
  - A flavor may lie over a more particular one, or a CPU flavor over one with accelerators, if the nodes have the quota
    of both.
  - On a cluster that has queues, a new team gets what it uses, out of idle quota. If it cannot borrow, it gets enough
    for its largest work.
  - A queue of work with accelerators that has gained CPU work loses its limits on C(accelerator-hosts), unless you have
    set a C(lendingLimit) there.
  - A flavor without the annotation C(scheduling.batchops.io/surveyed) counts as resized if its quota of accelerators is
    not what its nodes have. One for CPUs alone does only in the queues that release 1.1.0 proposed, if both its CPUs
    and its memory are off.
  - A C(...-scaled-to-zero) flavor loses quota only if it has no labels, and new flavors give out as much.
  - The system's own namespaces are C(kube-*), C(gke-*), C(gmp-*), C(openshift*), Kueue's, Volcano's, and those of
    well-known add-ons such as C(argocd), C(cert-manager), C(gpu-operator), C(kubeflow-system) and C(monitoring).
"""

EXAMPLES = r"""
- name: Propose queues for each team
  batchops.scheduling.kueue_survey_info:
    team_label: team
    proposal_dir: proposal

- name: Fail when GPUs leak out of the queues
  batchops.scheduling.kueue_survey_info:
    min_coverage:
      nvidia.com/gpu: 95
"""

RETURN = r"""
summary:
  description: How many jobs, controllers and bare pods were C(checked), and of those are C(queued) and C(outside).
  returned: unless the options are invalid
  type: dict
report:
  description:
    - The whole report, with C(coverage), C(by_team), C(by_kind), C(outside), C(capacity), C(quota_changes),
      C(device_class_mappings) and C(objects). With O(import_report) also C(leaks) and C(forecast).
    - Quantities are text. C(coverage) has C(allocatable), C(queued) and C(outside) for each C(resource), accelerators
      first. C(by_team) and C(by_kind) have the last two for each C(team) or C(kind).
    - C(forecast) has C(queued) and C(outside) after a planned import, and each object then has C(after) too. Each of
      C(leaks) has C(kind), C(namespace), C(name) and C(pods).
    - C(outside) has, for each C(reason), its C(code), the C(remedy), C(how) to apply it, the C(pods) and their
      C(resources). The remedy is an C(import), an C(option) to set, a C(risk) to accept, a C(change) to make, a C(rule)
      to take out, or C(nothing), as for a Volcano Job or a DaemonSet.
    - C(capacity) has C(nominal), C(allocatable) and C(nodes) for each C(flavor) and C(resource) with a limited quota. A
      node counts for its most particular flavor.
    - C(quota_changes) has C(before) and C(after) for each existing C(cluster_queue), C(flavor) and C(resource) that the
      proposal changes.
    - C(device_class_mappings) has the entries that C(resources.deviceClassMappings) lacks in Kueue's configuration.
    - C(not_routed) has the C(kind), C(namespace), C(name), C(reason) and C(code) of running work whose like routing
      leaves alone.
    - C(objects) has each topmost owner, as C(queued) or C(outside), with its C(team).
  returned: unless the options are invalid
  type: dict
proposal:
  description: The text of C(queues.yml) and of C(vars.yml). With O(proposal_dir), C(rollout.yml) and C(rbac.yml) too.
  returned: if the cluster could be read
  type: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.kube.scope import SCOPE_ARGS
from ..module_utils.survey.input.options import SURVEY_ARGS
from ..module_utils.survey.run import survey
from ..module_utils.survey.views.report import OUTCOMES
from ..module_utils.task.module import ClusterModule


def main() -> None:
    ClusterModule({**SCOPE_ARGS, **SURVEY_ARGS}).execute(survey, OUTCOMES)


if __name__ == "__main__":
    main()
