"""A policy's CEL: the routes as data, and then a program that is the same for all routes.

Nothing that a user or a cluster wrote gets into the program. decision.py says the same in Python.
"""

from __future__ import annotations

from dataclasses import fields

from ...kinds.registry import QUEUEABLE
from ...kube.objects import PREFIX, Json
from ...kueue.api import marks
from .. import known
from ..model import ROUTE, Routes
from .cel import has_repeats, literal, meets, switch
from .kinds import is_unmanageable, templates_by_kind

# A dry run of a PodTemplate with this label asks which routes are in force. Nothing else acts on that kind.
PROBE_LABEL = f"{PREFIX}routing-probe"
IS_PROBE = 'request.kind.kind == "PodTemplate"'
IS_WORK_OR_PROBE = f"!({IS_PROBE}) || request.dryRun && {literal(PROBE_LABEL)} in object.metadata.?labels.orValue({{}})"

_QUEUE, _CLASS = literal(marks.QUEUE), literal(marks.PRIORITY_CLASS)
_REQUIRED_TERMS = "affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms"
_FLATTENED = " + ".join(f"dyn(variables.templateLists)[?{n}].orValue([])" for n in range(known.MOST_WRAPPED))

# The object, as the rest of the program sees it.
_VIEW = {
    "work": "dyn(object)",
    "kind": "request.kind.kind",
    "ownLabels": "variables.work.metadata.?labels.orValue({})",
    "namespaceLabels": "dyn(namespaceObject).metadata.?labels.orValue({})",
    "isNameGenerated": 'variables.work.metadata.?name.orValue("") == ""',
    "name": f"""!variables.isNameGenerated ? variables.work.metadata.name :
        [variables.work.metadata.?generateName.orValue("")].map(start, start.substring(0,
            start.size() > {known.LONGEST_GENERATE_NAME} ? {known.LONGEST_GENERATE_NAME} : start.size()))[0]""",
    # A list of one or none.
    "controllers": "variables.work.metadata.?ownerReferences.orValue([]).filter(ref, ref.?controller.orValue(false))",
    "deployments": f"""["-" + variables.ownLabels[?{literal(known.TEMPLATE_HASH)}].orValue("")].map(suffix,
        variables.controllers.filter(ref, ref.kind == "ReplicaSet" && ref.name.endsWith(suffix))
            .map(ref, ref.name.substring(0, ref.name.size() - suffix.size())))[0]""",
    # The components of an AppWrapper. Any other object is its own only part.
    "parts": f"""(variables.kind == "AppWrapper"
            ? variables.work.spec.components : dyn([{{"template": variables.work}}]))
        .map(part, {{
            "declaresPods": dyn(part.?podSets.orValue([]).size() > 0),
            "templates": [part.template].map(o, {templates_by_kind()})[0]
        }})""",
    "templateLists": "variables.parts.map(part, part.templates).filter(each, each.size() > 0)",
    "templates": _FLATTENED,
    "metadata": """[variables.work.metadata] + variables.templates.map(t, t.?metadata.orValue({}))
        + variables.templates.map(t, t.?fallbackMetadata.orValue({}))""",
    # The first of these maps that has a key counts.
    "labels": "variables.metadata.map(each, each.?labels.orValue({}))",
    "pods": """variables.templates.map(t, {
        "spec": dyn(t.spec),
        "resources": dyn([
            t.?extra.orValue({}), t.spec.?resources.orValue({}), dyn({"requests": t.spec.?overhead.orValue({})})
        ] + (t.spec.?containers.orValue([]) + t.spec.?initContainers.orValue([]) + t.spec.?sidecars.orValue([]))
            .map(container, container.?resources.orValue({})))
    }).map(pod, {
        "spec": pod.spec,
        "requests": dyn(pod.resources.map(each, each.?requests.orValue({}))),
        "limits": dyn(pod.resources.map(each, each.?limits.orValue({})))
    })""",
    "podPriorityClass": """(([variables.work.spec.?runPolicy.?schedulingPolicy.?priorityClass.orValue("")]
        + variables.pods.map(pod, pod.spec.?priorityClassName.orValue(""))).filter(name, name != "") + [""])[0]""",
}

# What the object itself shows that Kueue would reject or harm, whichever queue it went to.
_LEFT_ALONE = {
    "isPartOfAJob": f"""[{literal(known.PART_LABELS)}].exists(kinds,
        kinds.exists(label, label in variables.ownLabels && kinds[label] != variables.kind))""",
    # A refused pod is never replaced, and a warning would go to the controller's log. So only routes act on those.
    "isOwnedAndOnlyChecked": f"""variables.mode != {literal(ROUTE)}
        && variables.work.metadata.?ownerReferences.orValue([]).size() > 0""",
    "isItsControllers": f"""variables.controllers.exists(ref, ref.kind == "DaemonSet"
        || [ref.kind.lowerAscii() + "." + (ref.apiVersion.contains("/") ? ref.apiVersion.split("/")[0] : "")]
            .exists(name, name in {literal(known.JOB_CONTROLLERS)} || !(
                name in {literal(known.INDEPENDENT_CONTROLLERS)}[?variables.kind].orValue([])
                || name in variables.singlePodOwners || "foreign_owner" in variables.accepted)))""",
    "hasKueueMark": f"""variables.metadata.exists(each, [each.?labels.orValue({{}}), each.?annotations.orValue({{}})]
        .exists(keys, keys.exists(key, key.startsWith({literal(marks.KUEUE)}) && key != {_CLASS}
            && !(key == {literal(marks.MAX_EXEC_TIME)} && "deadline" in variables.accepted))))""",
    "isUnmanageable": f"""[variables.work].exists(o,
        {switch("variables.kind", {kind.name: is_unmanageable(kind) for kind in QUEUEABLE}, "true")})""",
    "hasWrongPodSetCount": "variables.pods.size() == 0 || variables.pods.size() > variables.mostPodSets",
    "hasUnfitPod": f"""variables.pods.exists(pod,
        pod.spec.?nodeName.orValue("") != "" || pod.spec.?resourceClaims.orValue([]).size() > 0
        || ["containers", "initContainers"].exists(field, pod.spec[?field].orValue([]).exists(container,
            {has_repeats('container.?ports.orValue([]).map(p, string(p.containerPort) + p.?protocol.orValue("TCP"))')}
            || field in variables.uniqueEnv && {has_repeats("container.?env.orValue([]).map(each, each.name)")})))""",
}

_MAPPING = {
    "isSelected": f"variables.selector.all(each, {meets('each', 'variables.labels')})",
    "ownerKinds": """variables.controllers.map(ref, string(ref.kind)) + variables.deployments.map(name, "Deployment")
        + (variables.kind == "Pod" ? [] : [string(variables.kind)])""",
    "owner": """(variables.deployments.map(name, "Deployment/" + name)
        + variables.controllers.map(ref, string(ref.kind) + "/" + ref.name) + [""])[0]""",
    "isOwnerKnown": 'variables.owner == "" || variables.owner in variables.owners || variables.namespaceDecides',
    "ownerLabels": """variables.owner != "" ? dyn(variables.owners[?variables.owner].orValue({}))
        : variables.kind == "Pod" ? dyn({}) : variables.ownLabels""",
    # Those that match, or could once the name is generated or the owner is known.
    "matchingRules": """variables.rules.filter(rule,
        rule.labels.all(key, (variables.labels.filter(m, key in m).map(m, m[key]) + [""])[0] == rule.labels[key])
        && rule.namespaceLabels.all(key, variables.namespaceLabels[?key].orValue("") == rule.namespaceLabels[key])
        && rule.ownerLabels.all(key,
            !variables.isOwnerKnown || variables.ownerLabels[?key].orValue("") == rule.ownerLabels[key])
        && (rule.ownerKinds.size() == 0 || rule.ownerKinds.exists(kind, kind in variables.ownerKinds))
        && (rule.priorityClassName == "" || rule.priorityClassName == variables.podPriorityClass)
        && rule.resources.all(name, variables.pods.exists(pod,
            (pod.requests.exists(m, name in m) ? pod.requests : pod.limits)
                .exists(m, name in m && quantity(string(m[name])).isGreaterThan(quantity("0")))))
        && (variables.name.startsWith(rule.namePrefix)
            || variables.isNameGenerated && rule.namePrefix.startsWith(variables.name)))""",
    "labelValues": """(variables.labels + (variables.isOwnerKnown
            ? [dyn(variables.owners[?variables.owner].orValue({})), variables.namespaceLabels] : []))
        .filter(m, variables.label in m).map(m, m[variables.label])""",
    "mappedQueue": """variables.matchingRules.size() > 0
        ? (variables.name.startsWith(variables.matchingRules[0].namePrefix)
                && (variables.isOwnerKnown || variables.matchingRules[0].ownerLabels.size() == 0)
            ? variables.matchingRules[0].toLocalQueue : "")
        : variables.labelValues.size() > 0 ? variables.queueByValue[?variables.labelValues[0]].orValue("") : \"\"""",
    "addedClass": f"""{_CLASS} in variables.ownLabels || variables.matchingRules.size() == 0
        ? "" : variables.matchingRules[0].toPriorityClass""",
}

# Whether the queue could ever admit the work.
_ADMISSION = {
    "hasKnownClass": f"""[variables.ownLabels[?{_CLASS}].orValue(variables.addedClass)]
        .all(name, name == "" || name in variables.priorityClasses)""",
    "hasClusterQueue": """!dyn(params).?status.?conditions.orValue([]).exists(each,
        each.type == "Active" && each.reason == "ClusterQueueDoesNotExist")""",
    "target": "variables.queues[variables.mappedQueue]",
    "isCovered": """variables.pods.all(pod, (pod.requests + pod.limits).all(m, m.all(name,
        name in variables.target.resources || variables.target.freePrefixes.exists(start, name.startsWith(start)))))""",
    "hasFlavors": f"""variables.pods.all(pod, variables.target.groups.all(group,
        !group.resources.exists(name, (pod.requests + pod.limits).exists(m, name in m))
        || group.flavors.exists(flavor,
            pod.spec.?nodeSelector.orValue({{}}).all(key, !(key in flavor.comparedKeys)
                || key in flavor.nodeLabels && flavor.nodeLabels[key] == pod.spec.nodeSelector[key])
            && [pod.spec.?{_REQUIRED_TERMS}.orValue([])].all(terms, terms.size() == 0 || terms.exists(term,
                term.?matchExpressions.orValue([]).all(each,
                    !(each.key in flavor.comparedKeys) || {meets("each", "[flavor.nodeLabels]")})))
            && flavor.taints.all(taint, pod.spec.?tolerations.orValue([]).exists(each,
                ["", string(taint.key)].exists(key, key == each.?key.orValue(""))
                && ["", string(taint.effect)].exists(effect, effect == each.?effect.orValue(""))
                && (each.?operator.orValue("") == "Exists"
                    || each.?value.orValue("") == taint.?value.orValue("")))))))""",
}

_RESULT = {
    # The policy runs once for each LocalQueue that exists, so no work goes to one that is gone.
    "getsQueue": f"""variables.mappedQueue == dyn(params).metadata.name
        && !({" || ".join(f"variables.{name}" for name in _LEFT_ALONE)})
        && variables.isSelected && variables.mappedQueue in variables.queues
        && variables.hasClusterQueue && variables.hasKnownClass && variables.isCovered && variables.hasFlavors""",
    # The form of a RoutedRecord. Both names have been checked, and need no escapes.
    "record": f"""'{{"format":1,"labels":{{'
        + (variables.addedClass == "" ? "" : '{_CLASS}:"' + variables.addedClass + '",')
        + '{_QUEUE}:"' + variables.mappedQueue + '"}}}}'""",
}


def variables(routes: Routes) -> list[Json]:
    """The variables of a policy, in their order. Each is evaluated only if it is needed, and then once."""
    names = zip(routes.shape, fields(routes), strict=True)
    data = {name: literal(getattr(routes, field.name)) for name, field in names}
    del data["kinds"], data["kueueApi"]  # Other fields of the policy have those.
    expressions = data | _VIEW | _LEFT_ALONE | _MAPPING | _ADMISSION | _RESULT
    return [{"name": name, "expression": f"dyn({expression})"} for name, expression in expressions.items()]


def is_a_target(routes: Routes) -> str:
    """Whether work can go to the LocalQueue that the policy is running for."""
    return f"dyn(params).metadata.name in {literal(sorted(routes.queues))}"


def mutation(policy_name: str) -> str:
    """The JSON patch that routes the object, or answers a probe."""
    routed = _add("annotations", marks.ROUTED, "variables.record")
    return f"""{IS_PROBE} ? [{_add("labels", PROBE_LABEL, literal(policy_name))}] :
        !variables.getsQueue ? [] :
        ["labels", "annotations"].filter(field, !(field in variables.work.metadata))
            .map(field, JSONPatch{{op: "add", path: "/metadata/" + field, value: {{}}}})
        + [{_add("labels", marks.QUEUE, "variables.mappedQueue")}, {routed}]
        + (variables.addedClass == "" ? [] : [{_add("labels", marks.PRIORITY_CLASS, "variables.addedClass")}])"""


def validation(policy_name: str) -> Json:
    """The validation that fails for work which a route would label, and says which labels to add."""
    words = f"""
        "This " + variables.kind + " names no Kueue queue. Add the label {marks.QUEUE}: " + variables.mappedQueue
        + (variables.addedClass == "" ? "" : " and the label {marks.PRIORITY_CLASS}: " + variables.addedClass)
        + " to its metadata.labels."
    """
    return {
        "expression": f"!({IS_PROBE}) && !variables.getsQueue",
        "messageExpression": f"{IS_PROBE} ? {literal(policy_name)} : string({words})",
    }


def _add(field: str, key: str, value: str) -> str:
    return f'JSONPatch{{op: "add", path: "/metadata/{field}/{key.replace("/", "~1")}", value: {value}}}'
