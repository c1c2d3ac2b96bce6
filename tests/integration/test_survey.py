"""Proposals that depend on what the API server has or takes."""

import subprocess

import pytest
import yaml

from sandbox import objects as make
from sandbox.binaries import binary
from sandbox.cluster import Cluster
from tests.support.queue_manifests import delete_declared

pytestmark = pytest.mark.xdist_group("survey")

DRIVER = "gpu.example.com"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """One of its own, since a survey proposes edits to the queues that other tests have left."""
    with Cluster(tmp_path_factory.mktemp("survey"), quick=True) as started:
        yield started


@pytest.fixture
def node(api, ns):
    created = api.create(make.node(ns) | {"status": {"allocatable": {"cpu": "32", "memory": "128Gi"}}})
    yield ns
    delete_declared(api)
    api.delete(created)


def survey_and_declare(run_module, file, *namespaces):
    result = run_module("kueue_survey_info", namespaces=namespaces)
    file.write_text(result["proposal"]["queues.yml"])
    assert not run_module("kueue_queues", files=[str(file)])["failed"]
    return result


def quota_of(api, name):
    groups = api.get("ClusterQueue", None, name)["spec"]["resourceGroups"]
    return {each["name"]: each["nominalQuota"] for group in groups for each in group["flavors"][0]["resources"]}


def test_kubectl_takes_a_proposal_for_namespaces_that_look_like_numbers(cluster, api, node, run_module, tmp_path):
    names, file = ["0819", "1e3", "y", "null"], tmp_path / "queues.yml"
    for name in names:
        api.create(make.namespace(name))
        api.create(make.pod(name, "work", node=node))
    result = survey_and_declare(run_module, file, *names)
    command = [binary("kubectl"), "--kubeconfig", cluster.kubeconfig, "apply", "--dry-run=server", "-f", file]
    tried = subprocess.run(command, capture_output=True, text=True, check=False)
    assert tried.returncode == 0, tried.stderr
    assert all(api.get("LocalQueue", name, "main") for name in names)
    assert yaml.safe_load(result["proposal"]["vars.yml"])["kueue_import_namespaces"] == sorted(names)


def test_a_resource_quota_and_a_volcano_queue_are_shares(api, ns, node, run_module, tmp_path):
    other = api.create(make.namespace(f"{ns}-other"))["metadata"]["name"]
    api.create_all(make.pod(name, "work", node=node) for name in (ns, other))
    api.create({"kind": "ResourceQuota", "metadata": make.metadata(ns, "compute"), "spec": {"hard": {"cpu": "12"}}})
    volcano = {"apiVersion": "scheduling.volcano.sh/v1beta1"}
    queue = volcano | {"kind": "Queue", "metadata": {"name": "research"}, "spec": {"capability": {"cpu": "5"}}}
    group = volcano | {"kind": "PodGroup", "metadata": make.metadata(other, "g"), "spec": {"queue": "research"}}
    api.create_all([queue, group])
    text = survey_and_declare(run_module, tmp_path / "queues.yml", ns, other)["proposal"]["queues.yml"]
    assert [quota_of(api, name)["cpu"] for name in (ns, other)] == ["12", "5"]
    assert f"ResourceQuota {ns}/compute" in text
    assert "Volcano Queue research" in text


def test_claimed_devices_are_counted_and_get_quota(api, ns, node, run_module, tmp_path):
    pool, request = {"name": ns, "generation": 1, "resourceSliceCount": 1}, {"deviceClassName": DRIVER, "count": 2}
    devices = {"driver": DRIVER, "nodeName": node, "pool": pool, "devices": [{"name": f"gpu-{n}"} for n in range(4)]}
    selectors = [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]
    api.create({"kind": "DeviceClass", "metadata": {"name": DRIVER}, "spec": {"selectors": selectors}})
    api.create({"kind": "ResourceSlice", "metadata": {"name": ns}, "spec": devices})
    claim = {"spec": {"devices": {"requests": [{"name": "gpu", "exactly": request}]}}}
    api.create({"kind": "ResourceClaimTemplate", "metadata": make.metadata(ns, "two"), "spec": claim})
    api.create(make.pod(ns, "train", node=node, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "two"}]))
    result = survey_and_declare(run_module, tmp_path / "queues.yml", ns)
    assert result["report"]["coverage"][0] == {"resource": DRIVER, "allocatable": "4", "queued": "0", "outside": "2"}
    assert result["report"]["device_class_mappings"] == [{"name": DRIVER, "deviceClassNames": [DRIVER]}]
    assert f"deviceClassNames: [{DRIVER}]" in "\n".join(result["text"])
    assert quota_of(api, ns)[DRIVER] == "4"


def test_a_planned_quota_above_the_nodes_is_named_before_it_is_written(api, ns, node, run_module, tmp_path):
    api.create(make.pod(ns, "runs", node=node))
    file = tmp_path / "queues.yml"
    survey_and_declare(run_module, file, ns)
    documents = [document for document in yaml.safe_load_all(file.read_text()) if document]
    [queue] = (document for document in documents if document["kind"] == "ClusterQueue")
    flavor = queue["spec"]["resourceGroups"][0]["flavors"][0]
    [cpu] = (resource for resource in flavor["resources"] if resource["name"] == "cpu")
    cpu["nominalQuota"] = 40
    file.write_text(yaml.safe_dump_all(documents))

    def warnings(**args):
        report = run_module("kueue_survey_info", namespaces=[ns], **args)["report"]
        return [warning for warning in report["warnings"] if "nodes have only" in warning]

    too_much = f"The quota of cpu on {flavor['name']} is 40, but its nodes have only 32."
    planned = run_module("kueue_queues", files=[str(file)], check=True)["planned"]
    assert warnings() == []
    assert warnings(planned_queues=planned) == [f"With the planned queues: {too_much}"]
    assert run_module("kueue_queues", files=[str(file)])["changed"]
    assert warnings(planned_queues=planned) == [too_much]


def test_a_flavor_remembers_its_nodes_so_that_a_chosen_quota_stays_until_they_change(
    api, ns, node, run_module, tmp_path
):
    file, mark = tmp_path / "queues.yml", "scheduling.batchops.io/surveyed"
    api.create(make.pod(ns, "work", node=node))
    survey_and_declare(run_module, file, ns)
    assert api.get("ResourceFlavor", None, "cpu")["metadata"]["annotations"][mark] == "32 cpu"
    assert not run_module("kueue_queues", files=[str(file)])["changed"]

    quota = "/spec/resourceGroups/0/flavors/0/resources/0/nominalQuota"
    api.patch(api.get("ClusterQueue", None, ns), [{"op": "replace", "path": quota, "value": "20"}])
    assert yaml.safe_load(run_module("kueue_survey_info", namespaces=[ns])["proposal"]["queues.yml"]) is None

    more = api.create(make.node(f"{ns}-more") | {"status": {"allocatable": {"cpu": "32", "memory": "128Gi"}}})
    survey_and_declare(run_module, file, ns)
    api.delete(more)
    proposed = {each["kind"]: each["metadata"] for each in yaml.safe_load_all(file.read_text())}
    assert proposed == {
        "ResourceFlavor": {"name": "cpu", "annotations": {mark: "64 cpu"}},
        "ClusterQueue": {"name": ns},
    }
    assert api.get("ResourceFlavor", None, "cpu")["metadata"]["annotations"][mark] == "64 cpu"
