"""What a policy must know of each kind, in CEL: where its pod templates are, and what Kueue could not manage.

The files in module_utils/kinds say the same in Python. In these expressions, `o` is the object.
"""

from __future__ import annotations

from ...kinds.abilities import Queueable
from ...kinds.appwrapper import APP_WRAPPER
from ...kinds.job import JOB
from ...kinds.jobset import JOB_SET
from ...kinds.kubeflow import QueueableTrainingJob
from ...kinds.pod import POD
from ...kinds.ray import HEAD, RayKind
from ...kinds.rayjob import RAY_JOB
from ...kinds.registry import QUEUEABLE
from ...kinds.sparkapplication import SPARK_APPLICATION
from ...kinds.trainjob import TRAIN_JOB
from .. import known
from .cel import has_repeats, literal, switch

# A template may have `extra`: requests and limits that are stated outside its containers.
_RAY_SUBMITTER = literal({"spec": {}, "extra": {"requests": {"cpu": "1", "memory": "1"}}})
_SPARK_ROLES = "[o.spec.?driver.orValue({}), o.spec.?executor.orValue({})]"
_SPARK_TEMPLATES = f"""{_SPARK_ROLES}.map(role, dyn({{
    "metadata": dyn(role),
    "fallbackMetadata": dyn(role.?template.?metadata.orValue({{}})),
    "spec": dyn(role),
    "extra": dyn({{"requests": {{
        ?"cpu": role.?coreRequest.or(role.?coreLimit).optMap(amount, "1"),
        ?"memory": role.?memory.or(role.?memoryLimit).optMap(amount, "1"),
        ?string(role.?gpu.?name.orValue("")): role.?gpu.?quantity.orValue(0) > 0 ? optional.of("1") : optional.none()
    }}}})
}}))"""
_TRAIN_JOB_TEMPLATES = """variables.runtimes[
    ?(o.spec.runtimeRef.?kind.orValue("ClusterTrainingRuntime") + "/" + o.spec.runtimeRef.name)
].orValue([]).map(t, dyn({
    "metadata": dyn(t.metadata),
    "spec": dyn(t.spec),
    "extra": t.trains ? dyn(o.spec.?trainer.?resourcesPerNode.orValue({})) : dyn({})
}))"""
_SPARK_MEMORY = literal("^[0-9]+([.][0-9]+)?([kmgtp]b?|[KMGTP]i)?$")


def templates_by_kind() -> str:
    """The pod templates of `o`, in Kueue's order. It has none if it is of another kind, or wraps other objects."""
    cases = {f"{kind.resource.api_version}/{kind.name}": _templates(kind) for kind in QUEUEABLE}
    cases |= dict.fromkeys(("apps/v1/Deployment", "apps/v1/StatefulSet"), _templates(JOB))
    return switch('o.apiVersion + "/" + o.kind', cases, "[]")


def _templates(kind: Queueable) -> str:
    if isinstance(kind, QueueableTrainingJob):
        specs = f"o.spec.{kind.replicas_field}"
        return f"{literal(list(kind.kueue_order))}.filter(name, name in {specs}).map(name, {specs}[name].template)"
    if isinstance(kind, RayKind):
        cluster = _ray_cluster(kind)
        templates = f"[{cluster}.headGroupSpec.template] + {_ray_groups(kind)}.map(group, group.template)"
        if kind is RAY_JOB:
            templates += f""" + (o.spec.?submissionMode.orValue("K8sJobMode") == "K8sJobMode"
                ? [o.spec.?submitterPodTemplate.orValue({_RAY_SUBMITTER})] : [])"""
        return f"has({cluster}.headGroupSpec) ? {templates} : []"
    return {
        POD.name: "[o]",
        JOB.name: "[o.spec.template]",
        JOB_SET.name: "o.spec.?replicatedJobs.orValue([]).map(job, job.template.spec.template)",
        TRAIN_JOB.name: _TRAIN_JOB_TEMPLATES,
        SPARK_APPLICATION.name: _SPARK_TEMPLATES,
        APP_WRAPPER.name: "[]",
    }[kind.name]


def is_unmanageable(kind: Queueable) -> str:
    """Whether `o` is suspended, would be refused or stranded, or changes size without that risk being accepted."""
    if kind.name in known.NEVER_RESUMED:
        return "true"
    conditions = [f"o.?{'.?'.join(kind.run_policy)}.?suspend.orValue(false)", *_refusals(kind)]
    if resizes := _resizes(kind):
        conditions.append(f'!("resize" in variables.accepted) && ({resizes})')
    return " || ".join(f"({condition})" for condition in conditions)


def _refusals(kind: Queueable) -> list[str]:
    if isinstance(kind, RayKind):
        cluster, names = _ray_cluster(kind), f"[{literal(HEAD)}] + {_ray_groups(kind)}.map(g, g.groupName.lowerAscii())"
        refusals = [f"{cluster}.?{field}.orValue(false)" for field in ("suspend", "enableInTreeAutoscaling")]
        if kind is RAY_JOB:
            refusals.append("o.spec.?clusterSelector.orValue({}).size() > 0")
            refusals.append("!o.spec.?shutdownAfterJobFinishes.orValue(false)")
            names += ' + (o.spec.?submissionMode.orValue("K8sJobMode") == "K8sJobMode" ? ["submitter"] : [])'
        return [*refusals, _has_bad_pod_set_name(names)]
    overrides = literal(["runtimePatches", "podTemplateOverrides", "podSpecOverrides"])
    return {
        JOB_SET.name: [_has_bad_pod_set_name("o.spec.?replicatedJobs.orValue([]).map(job, job.name.lowerAscii())")],
        TRAIN_JOB.name: [f"{overrides}.exists(field, field in o.spec && o.spec[field].size() > 0)"],
        APP_WRAPPER.name: [
            f"!variables.name.matches({literal(f'^{known.WRAPPER_NAME}$')})",
            f"variables.templateLists.map(each, each.size()).sum() > {known.MOST_WRAPPED}",
            "variables.parts.exists(part, part.declaresPods && part.templates.size() == 0)",
        ],
        SPARK_APPLICATION.name: [
            'o.spec.?mode.orValue("") != "cluster"',
            "o.spec.?dynamicAllocation.?enabled.orValue(false)",
            f"""{_SPARK_ROLES}.exists(role, ["memory", "memoryLimit"].exists(field,
                field in role && !role[field].matches({_SPARK_MEMORY})))""",
        ],
    }.get(kind.name, [])


def _resizes(kind: Queueable) -> str:
    if isinstance(kind, QueueableTrainingJob):
        return """o.spec.?enableDynamicWorker.orValue(false) || [o.spec.?elasticPolicy.orValue({})].exists(policy,
            policy.?metrics.orValue([]).size() > 0
            || has(policy.minReplicas) && has(policy.maxReplicas) && policy.minReplicas != policy.maxReplicas)"""
    if kind is SPARK_APPLICATION:
        return 'o.spec.?sparkConf[?"spark.dynamicAllocation.enabled"].orValue("").lowerAscii() == "true"'
    return ""


def _ray_cluster(kind: RayKind) -> str:
    return f"o.spec.?{kind.cluster_field}.orValue({{}})" if kind.cluster_field else "o.spec"


def _ray_groups(kind: RayKind) -> str:
    return f"{_ray_cluster(kind)}.?workerGroupSpecs.orValue([])"


def _has_bad_pod_set_name(names: str) -> str:
    return f'({names}).exists(name, !name.matches("^[a-z0-9]([-a-z0-9]{{0,61}}[a-z0-9])?$")) || {has_repeats(names)}'
