"""Files and inline objects as a declaration."""

import json
import re

import pytest
import yaml
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.input import files
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.input.manifests import declare

from sandbox.commands import ROOT
from tests.support.queue_manifests import cluster_queue, flavor

EXAMPLE = (ROOT / "examples/queues/queues.yml").read_text()
OBJECTS = list(yaml.safe_load_all(EXAMPLE))


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content):
        (tmp_path / "q.yml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return declare(files.load_documents([str(tmp_path / "q.yml")], []))

    return load


def meaning(declaration):
    return [(each.key, each.version, each.labels, each.annotations, each.content) for each in declaration.manifests]


def exported(obj):
    noise = {"uid": "1", "finalizers": ["x"], "labels": {"scheduling.batchops.io/created-by": "kueue_queues"}}
    return obj | {"metadata": obj["metadata"] | noise, "status": {"pendingWorkloads": 1}}


@pytest.mark.parametrize(
    "content",
    [
        EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        ("# caf\xe9\n" + EXAMPLE + "---\n\t\n---\n").encode("cp1252"),
        json.dumps(OBJECTS, indent="\t"),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [exported(obj) for obj in OBJECTS]}),
        EXAMPLE.replace("  name: research\n", "  name: research\n  namespace: unused\n  labels:\n"),
    ],
    ids=["windows", "utf-16", "comments", "json", "export", "empty"],
)
def test_a_file_means_what_its_objects_mean_inline(load, content):
    assert meaning(load(content)) == meaning(declare(files.load_documents([], OBJECTS)))


def test_a_value_stays_as_it_was_written(load):
    declared = load(EXAMPLE.replace("nvidia-tesla-a100", "true\n    rack: 007").replace("96", "1e3"))
    assert list(declared.manifests[0].content["spec"]["nodeLabels"].values()) == ["true", "007"]
    assert declared.manifests[1].content["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0] == {
        "name": "cpu",
        "nominalQuota": "1e3",
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("680Gi", "680GB", "line 23: '680GB' is not a Kubernetes quantity"),
        ("680Gi", "-1", "line 23: -1 is negative"),
        (", nominalQuota: 96", "", "line 22: spec.resourceGroups[0].flavors[0].resources[0] has no nominalQuota"),
        ("cohortName", "cohortname", "line 15: Kubernetes would ignore 'cohortname'. Write cohortName."),
        ("cohortName: everyone", "stopPolicy: hold", "line 15: 'hold' is not one of None, Hold, HoldAndDrain"),
        ("kind: ClusterQueue", "kind: Clusterqueue", "line 11: Kueue has no kind 'Clusterqueue'"),
        ("kind: LocalQueue\n", "", "line 26: there is no kind"),
        ("kueue.x-k8s.io/v1beta2\nkind: Local", "kueue.k8s.io/v1beta2\nkind: Local", "line 26: the apiVersion is"),
        ("v1beta2\nkind: Local", "v1\nkind: Local", "line 26: the apiVersion is 'kueue.x-k8s.io/v1'"),
        ("  namespace: vision\n", "", "line 28: LocalQueue training has no namespace"),
        ("name: training", "name: Training", "line 30: 'Training' cannot name an object"),
        ("[cpu, memory,", "[memory, cpu,", "line 20: the resources of flavor a100 are not those of coveredResources"),
        ("[cpu, memory,", "[cpu, cpu,", "line 18: ClusterQueue research has the resource cpu twice"),
        ("    - coveredResources", "      coveredResources", "line 17: spec.resourceGroups is a list"),
        ("---\napiVersion: kueue.x-k8s.io/v1beta2\nkind: Local", "apiVersion: x\nkind: Local", "line 25: the key"),
        ("  clusterQueue: research\n", "  clusterQueue: research\n" + EXAMPLE, "line 34: ResourceFlavor a100 is also"),
        ("  nodeLabels", "\tnodeLabels", "line 7: not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, old, new, message):
    with pytest.raises(Failure, match="^" + re.escape(f"q.yml, {message}")):
        load(EXAMPLE.replace(old, new))


def test_an_inline_mistake_is_named_by_its_path():
    with pytest.raises(Failure, match=re.escape("objects[1].spec.nodeLabels.spot: the value True is not text")):
        declare(files.load_documents([], [cluster_queue("a"), flavor(nodeLabels={"spot": True})]))


def test_other_kinds_are_named_and_left_out(load):
    declared = load("apiVersion: v1\nkind: Namespace\nmetadata: {name: vision}\n" + EXAMPLE)
    assert (len(declared.manifests), declared.ignored) == (3, ("Namespace at q.yml, line 1",))


def test_a_folder_gives_its_manifests_once_and_no_hidden_ones(tmp_path):
    for name in ("a.yml", "deep/b.YAML", "c.json", ".git/d.yml", ".e.yml", "README.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(flavor(name.rpartition("/")[2][0].lower())))
    declared = declare(files.load_documents([str(tmp_path), str(tmp_path / "a.yml")], []))
    assert [each.key.name for each in declared.manifests] == ["a", "c", "b"]


def test_nothing_at_all_is_refused_since_it_would_prune_everything(load, tmp_path):
    with pytest.raises(Failure, match="holds no file that ends in"):
        files.load_documents([str(tmp_path)], [])
    with pytest.raises(Failure, match="No such file"):
        files.load_documents([str(tmp_path / "gone")], [])
    with pytest.raises(Failure, match="Nothing is declared"):
        load("# later\n")


def test_input_past_a_limit_is_refused(load):
    with pytest.raises(Failure, match="larger than 8 MiB"):
        load(b"#" * (files.MOST_BYTES + 1))
    bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 8}]\n" for n in range(9))
    with pytest.raises(Failure, match="once aliases are expanded"):
        load(EXAMPLE + bomb)
