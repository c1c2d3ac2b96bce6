"""The pod sets of the kinds that operators run. The rules are from Kueue's source."""

from copy import deepcopy

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.abilities import Referring
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.registry import KINDS, kind_for
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.releases import known_release

from sandbox import objects as make
from tests.support.operators import (
    API_VERSIONS,
    CREW,
    GPU,
    JOB_KINDS,
    LEAD,
    conditions,
    manifest,
    ray_cluster,
    replicated_job,
    runtime,
    template,
)


def kind_of(name, version=None):
    kind = kind_for(API_VERSIONS[name], name, KINDS)
    return kind.in_release(known_release(version)) if version else kind


def ask(question, name, version=None, of_runtime=None, **spec):
    """About a sample. No question may change the objects."""
    kind, obj = kind_of(name, version), manifest(name, "ns", "job", **spec)
    referred = (
        {kind.references(obj)[0]: runtime("ns", "job", **(of_runtime or {}))} if isinstance(kind, Referring) else {}
    )
    before = deepcopy((obj, referred))
    answer = getattr(kind, question)(obj, referred)
    assert (obj, referred) == before
    return answer


def sizes(pod_sets):
    return [(each["name"], each["count"]) for each in pod_sets]


def containers(pod_set):
    return pod_set["template"]["spec"]["containers"]


def ray(**group):
    cluster = ray_cluster()
    return cluster | {"workerGroupSpecs": [cluster["workerGroupSpecs"][0] | group]}


@pytest.mark.parametrize(
    ("name", "spec", "expected"),
    [
        ("JobSet", {}, [("lead", 1), ("crew", 2)]),
        ("JobSet", {"replicatedJobs": [{"name": "Bare", "template": {}}]}, [("bare", 1)]),
        (
            "JobSet",
            {
                "replicatedJobs": [
                    {"name": "a", "replicas": 3, "template": {"spec": {"parallelism": 4, "completions": 2}}}
                ]
            },
            [("a", 6)],
        ),
        ("TrainJob", {}, [("lead", 1), ("node", 2)]),
        ("MPIJob", {}, [("launcher", 1), ("worker", 2)]),
        ("MPIJob", {"mpiReplicaSpecs": {"Worker": {"template": template(CREW)}}}, [("worker", 1)]),
        ("XGBoostJob", {}, [("master", 1), ("worker", 2)]),
        ("PaddleJob", {}, [("master", 1), ("worker", 2)]),
        ("JAXJob", {}, [("worker", 2)]),
        ("RayCluster", ray(numOfHosts=4), [("head", 1), ("crew", 8)]),
        ("RayCluster", ray(replicas=0, minReplicas=3), [("head", 1), ("crew", 0)]),
        ("RayCluster", ray(suspend=True), [("head", 1), ("crew", 2)]),
        ("RayJob", {}, [("head", 1), ("crew", 2), ("submitter", 1)]),
        ("RayJob", {"submissionMode": "HTTPMode"}, [("head", 1), ("crew", 2)]),
        ("RayService", {}, [("head", 1), ("crew", 2)]),
        ("AppWrapper", {}, [("job-0", 1), ("job-1", 2)]),
        ("SparkApplication", {}, [("driver", 1), ("executor", 2)]),
        ("SparkApplication", {"executor": {}}, [("driver", 1), ("executor", 0)]),
    ],
)
def test_names_order_and_counts(name, spec, expected):
    assert sizes(ask("pod_sets", name, **spec)) == expected
    assert ask("refusal", name, **spec) is None


@pytest.mark.parametrize("name", JOB_KINDS)
def test_a_sample_is_ready_by_its_status_alone(name):
    kind, obj = kind_of(name), manifest(name, "ns", "job")
    assert ask("is_ready", name)
    assert not any(state(obj) for state in (kind.is_finished, kind.is_ending, kind.is_suspended))
    referred = {kind.references(obj)[0]: runtime("ns", "job")} if name == "TrainJob" else {}
    assert not kind.is_ready(obj | {"status": {}}, referred)


@pytest.mark.parametrize(
    ("name", "status", "states"),
    [
        ("JobSet", conditions("Completed"), {"finished"}),
        ("TrainJob", conditions("Complete"), {"finished"}),
        ("TrainJob", conditions("Failed"), {"finished"}),
        ("RayJob", {"jobDeploymentStatus": "Complete"}, {"finished"}),
        ("RayJob", {"jobDeploymentStatus": "ValidationFailed"}, {"ending"}),
        ("RayCluster", {"state": "failed"}, set()),
        ("AppWrapper", {"phase": "Succeeded"}, {"finished"}),
        ("AppWrapper", {"phase": "Failed"} | conditions("ResourcesDeployed"), {"ending"}),
        ("AppWrapper", {"phase": "Failed"}, {"ending", "finished"}),
        ("SparkApplication", {"applicationState": {"state": "FAILING"}}, {"ending"}),
        ("SparkApplication", {"applicationState": {"state": "SUBMISSION_FAILED"}}, {"finished"}),
    ],
)
def test_ends(name, status, states):
    obj = manifest(name, "ns", "job") | {"status": status}
    assert {state for state in ("ending", "finished") if getattr(kind_of(name), f"is_{state}")(obj)} == states


@pytest.mark.parametrize(
    ("name", "spec", "reason"),
    [
        ("RayCluster", {"enableInTreeAutoscaling": True}, "enableInTreeAutoscaling"),
        ("RayService", {"rayClusterConfig": ray_cluster(enableInTreeAutoscaling=True)}, "enableInTreeAutoscaling"),
        ("RayCluster", ray(groupName="head"), "reserved for the head group"),
        ("RayCluster", ray(groupName="Head"), "would name a pod set head"),
        ("RayCluster", ray(groupName="gpu_pool"), "would name a pod set gpu_pool"),
        ("RayJob", {"shutdownAfterJobFinishes": False}, "shutdownAfterJobFinishes"),
        ("RayJob", {"clusterSelector": {"ray.io/cluster": "a"}, "rayClusterSpec": None}, "clusterSelector"),
        ("SparkApplication", {"mode": "client"}, "only mode: cluster"),
        ("SparkApplication", {"dynamicAllocation": {"enabled": True}}, "dynamicAllocation"),
        ("SparkApplication", {"driver": {"memory": "2G"}}, "cannot read the driver's"),
        ("AppWrapper", {"components": [{"template": {}}]}, "not yet listed"),
        ("JobSet", {"replicatedJobs": []}, "no pods"),
        ("TrainJob", {"podTemplateOverrides": [{}]}, "older than v2.2"),
    ],
)
def test_refusals(name, spec, reason):
    assert reason in str(ask("refusal", name, **spec))


def test_refusals_that_lie_outside_the_spec():
    service = manifest("RayService", "ns", "job")
    service["status"]["pendingServiceStatus"] = {"rayClusterName": "next"}
    assert "being upgraded" in str(kind_of("RayService").refusal(service))
    assert "a pod set v1.2-0" in str(kind_of("AppWrapper").refusal(manifest("AppWrapper", "ns", "v1.2")))
    assert "TrainingRuntime job does not exist" in str(kind_of("TrainJob").refusal(manifest("TrainJob", "ns", "job")))


@pytest.mark.parametrize(
    ("version", "release"),
    [
        ("v0.19.2", (0, 19, 2)),
        (" 0.14.0\n", (0, 14, 0)),
        *((unread, None) for unread in ("v0.19.3", "v0.20.0", "v0.13.9", "v0.19.0-rc.0", "v0.19", "main", "")),
    ],
)
def test_only_a_release_that_was_read_is_known(version, release):
    assert known_release(version) == release


@pytest.mark.parametrize(
    ("version", "cpu", "names"),
    [
        ("v0.14.8", "100m", ["main"]),
        ("v0.17.5", "100m", ["main"]),
        ("v0.17.6", "200m", ["main"]),
        ("v0.17.7", "200m", ["main", "ray-job-submitter"]),
        ("v0.18.1", "100m", ["main"]),
        ("v0.18.2", "200m", ["main"]),
        ("v0.18.3", "200m", ["main", "ray-job-submitter"]),
        ("v0.19.0", "200m", ["main", "ray-job-submitter"]),
    ],
)
def test_rays_head_changed_in_patch_releases(version, cpu, names):
    head = {"template": template({"cpu": "100m", "memory": "1Gi"})}
    cluster = ray_cluster(gcsFaultToleranceOptions={}, headGroupSpec=head)
    found = containers(ask("pod_sets", "RayJob", version, submissionMode="SidecarMode", rayClusterSpec=cluster)[0])
    assert [each["name"] for each in found] == names
    assert found[0]["resources"]["requests"] == {"cpu": cpu, "memory": "1Gi"}


@pytest.mark.parametrize(
    ("version", "resources"),
    [
        ("v0.19.2", {"requests": {"memory": "8Gi"}}),
        (None, {"requests": CREW | {"memory": "8Gi"}, "limits": {GPU: "1"}}),
    ],
)
def test_resources_per_node_replace_the_runtimes_until_trainer_merges_them(version, resources):
    pod_sets = ask("pod_sets", "TrainJob", version, trainer={"resourcesPerNode": {"requests": {"memory": "8Gi"}}})
    assert containers(pod_sets[1])[0]["resources"] == resources
    assert kind_of("TrainJob", "v0.16.9") is None


@pytest.mark.parametrize(
    ("policy", "nodes", "counts"),
    [
        ({"numNodes": 5, "torch": {}}, None, [5, 6]),
        (None, None, [2, 6]),
        (None, 4, [4, 6]),
        ({"mpi": {}}, 4, [1, 8]),
        ({"mpi": {"runLauncherAsNode": True}}, 4, [1, 6]),
        ({"mpi": {"runLauncherAsNode": True}}, 1, [1, 2]),
    ],
)
def test_which_job_of_a_runtime_takes_num_nodes(policy, nodes, counts):
    jobs = [replicated_job("launcher", 2, LEAD, "trainer", replicas=7), replicated_job("node", 3, CREW, replicas=2)]
    trainer = {"numNodes": nodes} if nodes else {}
    pod_sets = ask("pod_sets", "TrainJob", of_runtime={"jobs": jobs, "mlPolicy": policy}, trainer=trainer)
    assert [each["count"] for each in pod_sets] == counts


def patches(name, **spec):
    job = {"name": name, "template": {"spec": {"template": {"spec": spec}}}}
    return [{"manager": "example.com/me", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [job]}}}}]


def with_node(**fields):
    job = replicated_job("node", 1, CREW, "trainer", "node")
    job["template"]["spec"]["template"]["spec"]["containers"][0] |= fields
    return job


def test_a_train_job_configures_its_runtimes_containers():
    jobs = [
        replicated_job("data", 1, LEAD, "dataset-initializer", "dataset-initializer"),
        with_node(env=[{"name": "A", "value": "old"}, {"name": "B", "value": "kept"}], args=["old"]),
    ]
    reference = {"name": "C", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}}
    data, node = ask(
        "pod_sets",
        "TrainJob",
        of_runtime={"jobs": jobs},
        trainer={"image": "mine", "args": [], "env": [reference, {"name": "A", "value": "new"}]},
        initializer={"dataset": {"storageUri": "s3://data", "secretRef": {"name": "key"}}},
        runtimePatches=patches("node", nodeSelector={"pool": "a"}),
    )
    assert containers(data)[0]["env"] == [{"name": "STORAGE_URI", "value": "s3://data"}]
    assert containers(data)[0]["envFrom"] == [{"secretRef": {"name": "key"}}]
    [container] = containers(node)
    assert (container["image"], container["args"], node["template"]["spec"]["nodeSelector"]) == (
        "mine",
        [],
        {"pool": "a"},
    )
    assert container["env"] == [
        {"name": "A", "value": "new"},
        {"name": "B", "value": "kept"},
        {"name": "C", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
    ]


@pytest.mark.parametrize(
    ("of_runtime", "spec", "reason"),
    [
        ({"mlPolicy": {"flux": {}}}, {}, "Flux"),
        ({}, {"trainer": {"command": ["tune", "run"]}}, "TorchTune"),
        ({}, {"runtimePatches": patches("node", containers=[{"name": "node"}])}, "runtimePatches"),
        ({}, {"runtimePatches": patches("other")}, "runtimePatches"),
        ({"jobs": [with_node(env=[{"name": "PET_NNODES"}])]}, {}, "the variable PET_NNODES"),
        ({"jobs": [with_node(ports=[{"containerPort": 80}])]}, {}, "a port"),
        ({"jobs": [with_node(volumeMounts=[{"mountPath": "/etc/mpi"}])], "mlPolicy": {"mpi": {}}}, {}, "/etc/mpi"),
        ({"jobs": [with_node(ports=[{"containerPort": 80, "name": "web"}])]}, {}, ""),
    ],
)
def test_what_trainer_does_beyond_our_rules(of_runtime, spec, reason):
    answer = ask("underivable", "TrainJob", of_runtime=of_runtime, **spec)
    assert reason in answer
    assert bool(answer) == bool(reason)


def test_a_train_job_is_given_kueues_patch_once():
    kind, obj = kind_of("TrainJob"), manifest("TrainJob", "ns", "job", runtimePatches=patches("node"))
    obj["spec"] |= kind.preparation(obj)["spec"]
    assert [each["manager"] for each in obj["spec"]["runtimePatches"]] == ["example.com/me", "kueue.x-k8s.io/manager"]
    assert kind.preparation(obj) == {}


def wrapped(container, path="template.spec.jobs[1].pod"):
    pod = {
        "metadata": {"labels": {"a": "b", "n": 1}},
        "spec": {"runtimeClassName": "gpu", "initContainers": [container]},
    }
    obj = manifest("AppWrapper", "ns", "job", components=[{"template": {"spec": {"jobs": [{}, {"pod": pod}]}}}])
    obj["status"]["componentStatus"] = [{"podSets": [{"path": "template.missing[3]"}, {"path": path}]}]
    [pod_set] = kind_of("AppWrapper").pod_sets(obj)
    return pod_set


def test_an_app_wrappers_template_is_cut_down_and_defaulted():
    given = {"name": "a", "image": "app:1", "restartPolicy": "Always", "env": [{"name": "A"}]}
    pod_set = wrapped(given | {"resources": {"requests": {"cpu": 0.5, "memory": "1Gi"}, "limits": {"cpu": "1500u"}}})
    container = {
        "name": "a",
        "image": "app:1",
        "imagePullPolicy": "IfNotPresent",
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}, "limits": {"cpu": "2m"}},
    }
    metadata = {"labels": {"a": "b"}, "annotations": {}}
    defaults = {
        "restartPolicy": "Always",
        "dnsPolicy": "ClusterFirst",
        "schedulerName": "default-scheduler",
        "preemptionPolicy": "PreemptLowerPriority",
        "terminationGracePeriodSeconds": 30,
    }
    assert pod_set == {
        "name": "job-0",
        "count": 1,
        "template": {"metadata": metadata, "spec": {"initContainers": [container], **defaults}},
    }


@pytest.mark.parametrize(
    ("image", "always"),
    [
        *((image, True) for image in ("app", "app:latest", "Host.io:5000/team/app", "app:latest@sha256:" + "0" * 64)),
        *((image, False) for image in ("app:1", "app@sha256:" + "0" * 64, "Team/App", "${IMAGE}", "")),
    ],
)
def test_an_app_wrappers_pull_policy(image, always):
    [container] = wrapped({"name": "a", "image": image})["template"]["spec"]["initContainers"]
    assert container["imagePullPolicy"] == ("Always" if always else "IfNotPresent")


def test_sparks_pods_are_made_up_from_a_few_fields():
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("data", "spark-local-dir-1", "unknown")]
    sidecar = make.pod_spec(container="logs")["containers"][0]
    driver = {"cores": 8, "memory": "2gb", "memoryLimit": "3Gi", "memoryOverhead": "1g", "coreLimit": "2"}
    driver |= {"volumeMounts": mounts, "sidecars": [sidecar, sidecar], "priorityClassName": "high"}
    volumes = [{"name": "data"}, {"name": "spark-local-dir-1"}]
    main, *others = containers(ask("pod_sets", "SparkApplication", driver=driver, volumes=volumes)[0])
    resources = {"requests": {"memory": "2Gi"}, "limits": {"cpu": "2", "memory": "3Gi"}}
    assert main == {"name": "spark-kubernetes-driver", "resources": resources, "volumeMounts": mounts[:1]}
    assert others == [sidecar]
    assert ask("priority_class", "SparkApplication", driver=driver) == "high"
