"""The table of rights, against the example roles."""

import pytest
import yaml
from ansible_collections.batchops.scheduling.plugins.module_utils.rights.needs import (
    Installation,
    Level,
    Right,
    Settings,
    needs_of,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.rights.rules import allows, rbac_text, rule_lines
from ansible_collections.batchops.scheduling.plugins.plugin_utils.rights import was_refused
from ansible_collections.batchops.scheduling.plugins.plugin_utils.roles import ROLES

from sandbox.commands import ROOT

ALL = {"kueue_import_kinds": ["all"]}
# A role, its variables, and the example files that they need beside plan.yml.
EXAMPLES = [
    ("kueue_import", ALL, "apply"),
    ("kueue_import", {"kueue_import_future_work": "yes"}, "apply future-work"),
    ("kueue_import", {"kueue_import_webhook_exemption": True}, "apply webhook-exemption"),
    ("kueue_queues", {"kueue_queues_prune": True}, "queues routing"),
    ("kueue_routing", ALL | {"kueue_routing_mode": "route"}, "routing"),
    ("kueue_routing", {"kueue_routing_mode": "warn"}, "routing"),
    ("kueue_backout", {"kueue_routing_mode": "route"}, "apply routing backout"),
    ("kueue_survey", {}, "routing"),
    ("kueue_explain", {}, "explain"),
    ("gang", {}, "apply"),
    ("gang", {"gang_scheduler": "coscheduling"}, "apply"),
    ("volcano_podgroups", {}, "apply"),
    ("volcano_jobs", {}, "apply"),
]


def needs(role, variables, **installed):
    return needs_of(role, Settings(variables.get), Installation(**installed))


def rules_of(documents, account):
    documents = list(documents)
    bindings = (each for each in documents if account in [subject["name"] for subject in each.get("subjects", [])])
    bound = {(each["roleRef"]["kind"], each["roleRef"]["name"]) for each in bindings}
    return [rule for each in documents if (each["kind"], each["metadata"]["name"]) in bound for rule in each["rules"]]


def examples(names):
    return [each for name in names for each in yaml.safe_load_all((ROOT / f"examples/rbac/{name}.yml").read_text())]


def test_each_role_has_an_example():
    assert {role for role, _variables, _files in EXAMPLES} == set(ROLES)


@pytest.mark.parametrize(("role", "variables", "files"), EXAMPLES)
def test_the_examples_grant_what_the_table_asks_for(role, variables, files):
    documents = examples(["plan", *files.split()])
    planner, applier = rules_of(documents, "batchops-plan"), rules_of(documents, "batchops-apply")
    wanted = [need for need in needs(role, variables) if need.level is not Level.SPARE]
    assert [need.right for need in wanted if not allows(planner if need.to_plan else applier, need.right)] == []


def test_the_examples_grant_no_write_that_the_table_lacks():
    known = {need.right[:3] for role, variables, _files in EXAMPLES for need in needs(role, variables)}
    groups = {
        resource: {group for group, each, _verb in known if each == resource} for _group, resource, _verb in known
    }
    documents = examples(path.stem for path in (ROOT / "examples/rbac").iterdir())
    surplus = []
    for rule in (rule for each in documents for rule in each.get("rules", [])):
        for resource in rule["resources"]:
            homes = groups[resource].intersection(rule["apiGroups"])
            writes = set(rule["verbs"]) - {"get", "list"}
            surplus += [(home, resource, verb) for home in homes for verb in writes]
    assert set(surplus) - known == set()


def test_a_folder_grants_only_what_its_settings_and_its_cluster_call_for():
    variables = ALL | {"kueue_routing_mode": "warn", "kueue_import_webhook_exemption": True}
    installed = {"served": frozenset({("ray.io", "rayjobs")}), "kueue_webhooks": ("helm-webhooks",)}
    wanted = [need for role in ("kueue_import", "kueue_routing") for need in needs(role, variables, **installed)]
    documents = list(yaml.safe_load_all(rbac_text(wanted, ["123", "vision"], "queueing")))
    assert {verb for rule in rules_of(documents, "batchops-plan") for verb in rule["verbs"]} == {"get", "list"}
    places = [each["metadata"]["namespace"] for each in documents if each["kind"] == "RoleBinding"]
    assert places == ["queueing", "123", "vision"]
    applier = rules_of(documents, "batchops-apply")
    everywhere = rules_of((each for each in documents if each["kind"] != "RoleBinding"), "batchops-apply")
    admission = "admissionregistration.k8s.io"
    for right in (Right("", "pods", "patch"), Right("ray.io", "rayjobs", "create")):
        assert (allows(applier, right), allows(everywhere, right)) == (True, False)
    assert allows(applier, Right(admission, "validatingwebhookconfigurations", "patch", "helm-webhooks"))
    for right in (
        Right(admission, "validatingwebhookconfigurations", "patch", "another"),
        Right(admission, "mutatingadmissionpolicies", "create"),
        Right("", "pods", "delete"),
        Right("apps", "deployments", "patch"),
        Right("jobset.x-k8s.io", "jobsets", "list"),
    ):
        assert not allows(applier, right)


def test_the_lines_to_paste_give_each_right():
    wanted = needs("kueue_import", ALL | {"kueue_import_move": True})
    rules = yaml.safe_load("\n".join(["rules:", *rule_lines(wanted)]))["rules"]
    assert all(allows(rules, need.right) for need in wanted)


@pytest.mark.parametrize(("code", "is_asked"), [("forbidden", True), ("copy_refused", True), ("unmapped", False)])
def test_rights_are_looked_into_only_after_a_refusal(code, is_asked):
    assert was_refused({"errors": [], "objects": [{"code": ""}, {"code": code}]}) == is_asked


def test_a_back_out_of_controllers_needs_the_right_to_patch_them():
    wanted = {need.right: need.level for need in needs("kueue_backout", {"kueue_import_future_work": True})}
    assert wanted[Right("apps", "deployments", "patch")] is Level.NEEDED
