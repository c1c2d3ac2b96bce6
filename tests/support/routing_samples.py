"""New work of every kind, each with the code of the reason why routing leaves it alone, or with None."""

from sandbox import objects as make
from tests.support import operators
from tests.support.operators import CREW, JOB_KINDS, manifest, ray_cluster, replicated_job
from tests.support.safety import QUEUE
from tests.support.scene import GPU, GROUP_NAME, GROUP_TOTAL

FPGA, POOL = "example.com/fpga", "example.com/pool"
_TAINT = {"key": "reserved", "value": "yes", "effect": "NoSchedule"}


def set_up(scene):
    """Add a flavor for one pool of nodes, a tainted flavor for a licence, and a TrainJob's runtime."""
    api, ns = scene.api, scene.ns
    api.create(make.flavor(f"{ns}-pool", {POOL: "a"}))
    api.create(make.flavor(f"{ns}-licence", nodeTaints=[_TAINT]))
    quotas = [
        {f"{ns}-pool": {"cpu": "99", "memory": "99Gi", GPU: "99"}},
        {f"{ns}-licence": {"example.com/licence": "9"}},
    ]
    api.patch(scene.cluster_queue, {"spec": {"resourceGroups": list(map(make.resource_group, quotas))}})
    api.create(operators.runtime(ns, "new"))
    return scene


def _owner(api_version, kind):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "above", "uid": "1"}}


def _affinity(operator, *values):
    terms = [{"matchExpressions": [{"key": POOL, "operator": operator, "values": list(values)}]}]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def samples(ns):
    def pod(labels=None, **more):
        return make.pod(ns, "new", labels, **{"node": None, **more})

    def job(owner=None, template=None, **more):
        made = make.job(ns, "new", **more)
        made["metadata"]["ownerReferences"] = make.owned_by(owner) if owner else []
        made["spec"]["template"]["metadata"] = template or {}
        return made

    def other(kind, **spec):
        return manifest(kind, ns, "new", **spec)

    def container(**fields):
        return [make.pod_spec()["containers"][0] | fields]

    elastic = make.training_job("PyTorchJob", ns, "new", {"Worker": 2})
    elastic["spec"]["elasticPolicy"] = {"minReplicas": 1, "maxReplicas": 4}
    head_twice = ray_cluster()
    head_twice["workerGroupSpecs"][0]["groupName"] = "head"
    unknown = {"template": {"apiVersion": "example.com/v1", "kind": "Thing"}, "podSets": [{"path": "template.pod"}]}
    licensed, claim = {"example.com/licence": "1"}, {"name": "gpu", "resourceClaimName": "gpu"}
    return {
        **{kind: (other(kind), "never_resumed" if kind == "RayService" else None) for kind in JOB_KINDS},
        **{kind: (make.training_job(kind, ns, "new", {"Worker": 2}), None) for kind in ("PyTorchJob", "TFJob")},
        "Pod": (pod(), None),
        "Job": (job(), None),
        "a Deployment's pod": (pod(owner=_owner("apps/v1", "ReplicaSet")), None),
        "a StatefulSet's pod": (pod(owner=_owner("apps/v1", "StatefulSet")), None),
        "a CronJob's Job": (job(_owner("batch/v1", "CronJob")), None),
        "a pod of a single_pod_owner": (pod(owner=_owner("argoproj.io/v1alpha1", "Workflow")), None),
        "too large": (pod(requests={GPU: "1000"}), None),
        "the flavor's nodes": (pod(nodeSelector={POOL: "a", "zone": "z"}, affinity=_affinity("NotIn", "b")), None),
        "a tolerated taint": (pod(requests=licensed, tolerations=[{"key": "reserved", "operator": "Exists"}]), None),
        "its own queue": (pod({QUEUE: "mine"}), "has_queue"),
        "a queue for its pods": (job(labels={"app": "a"}, template={"labels": {QUEUE: "mine"}}), "kueue_mark"),
        "a pod group": (pod({GROUP_NAME: "g"}, annotations={GROUP_TOTAL: "2"}), "kueue_mark"),
        "a topology": (
            job(template={"annotations": {"kueue.x-k8s.io/podset-required-topology": "rack"}}),
            "kueue_mark",
        ),
        "a time limit": (job(labels={"kueue.x-k8s.io/max-exec-time-seconds": "9"}), "deadline"),
        "a missing class": (job(labels={"kueue.x-k8s.io/priority-class": "missing"}), "class_unknown"),
        "a Job's pod": (pod(owner=_owner("batch/v1", "Job")), "part_of_a_job"),
        "a JobSet's Job": (job(_owner("jobset.x-k8s.io/v1alpha2", "JobSet")), "part_of_a_job"),
        "a DaemonSet's pod": (pod(owner=_owner("apps/v1", "DaemonSet")), "part_of_a_job"),
        "a Spark driver": (pod({"sparkoperator.k8s.io/app-name": "app"}), "part_of_a_job"),
        "a leader": (pod({f"{operators.LWS}name": "set"}, owner=_owner("apps/v1", "StatefulSet")), "part_of_a_job"),
        "a Volcano Job's pod": (pod(owner=_owner("batch.volcano.sh/v1alpha1", "Job")), "foreign_owner"),
        "LeaderWorkerSet": (other("LeaderWorkerSet"), "kind_not_routed"),
        "suspended": (job(suspend=True), "suspended_by_owner"),
        "a suspended MPIJob": (other("MPIJob", runPolicy={"suspend": True}), "suspended_by_owner"),
        "nodeName": (pod(node="node"), "node_name"),
        "a claim": (pod(resourceClaims=[claim]), "device_claims"),
        "a port twice": (pod(containers=container(ports=[{"containerPort": 80}] * 2)), "repeated_entry"),
        "elastic": (elastic, "resize"),
        "autoscaling": (other("RayCluster", enableInTreeAutoscaling=True), "ray_autoscaling"),
        "a group named head": (other("RayJob", rayClusterSpec=head_twice), "reserved_group_name"),
        "no shutdown": (other("RayJob", shutdownAfterJobFinishes=False), "no_shutdown"),
        "clusterSelector": (other("RayJob", clusterSelector={"ray.io/cluster": "c"}), "cluster_selector"),
        "client mode": (other("SparkApplication", mode="client"), "client_mode"),
        "dynamic": (other("SparkApplication", dynamicAllocation={"enabled": True}), "dynamic_allocation"),
        "by sparkConf": (other("SparkApplication", sparkConf={"spark.dynamicAllocation.enabled": "True"}), "resize"),
        "2G": (other("SparkApplication", driver={"memory": "2G"}), "unreadable_resources"),
        "19 jobs": (
            other("JobSet", replicatedJobs=[replicated_job(f"j{n}", 1, CREW) for n in range(19)]),
            "pod_set_count",
        ),
        "an unknown runtime": (other("TrainJob", runtimeRef={"name": "unknown"}), "pods_unseen"),
        "an unknown component": (other("AppWrapper", components=[unknown]), "pods_unseen"),
        "an FPGA": (job(requests={FPGA: "1"}), "not_covered"),
        "an FPGA in a JobSet": (other("JobSet", replicatedJobs=[replicated_job("j", 1, {FPGA: "1"})]), "not_covered"),
        "an FPGA for each node": (
            other("TrainJob", trainer={"resourcesPerNode": {"limits": {FPGA: 1}}}),
            "not_covered",
        ),
        "an FPGA for Spark": (
            other("SparkApplication", executor={"gpu": {"name": FPGA, "quantity": 1}}),
            "not_covered",
        ),
        "other nodes": (pod(nodeSelector={POOL: "b"}), "no_flavor"),
        "other nodes by affinity": (pod(affinity=_affinity("In", "b", "c")), "no_flavor"),
        "a taint": (pod(requests=licensed), "no_flavor"),
    }
