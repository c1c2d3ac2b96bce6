"""Files and inline objects as a declaration."""

import json
import re

import pytest
import yaml
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.input import files
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.input.manifests import (
    declare,
    load_declaration,
)

from sandbox.commands import ROOT
from tests.support.queue_manifests import cluster_queue, flavor, local_queue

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
        "# caf\xe9\n" + EXAMPLE + "---\n\n---\n",
        json.dumps(OBJECTS, indent="\t"),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [exported(obj) for obj in OBJECTS]}),
        EXAMPLE.replace("  name: research\n", "  name: research\n  namespace: unused\n  labels:\n"),
    ],
    ids=["windows", "utf-16", "comments", "json", "export", "empty"],
)
def test_a_file_means_what_its_objects_mean_inline(load, content):
    assert meaning(load(content)) == meaning(declare(files.load_documents([], OBJECTS)))


def test_a_value_stays_as_it_was_written(load):
    declared = load(EXAMPLE.replace("nvidia-tesla-a100", "'true'\n    rack: !!str 007").replace("96", "1e3"))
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
        ("cohortName", "cohortname", "line 15: Kubernetes does not know the field 'cohortname'. Write cohortName."),
        ("cohortName: everyone", "stopPolicy: hold", "line 15: 'hold' is not one of None, Hold, HoldAndDrain"),
        (
            "cohortName",
            "cohort",
            "line 15: ClusterQueue research is in v1beta2, which has no spec.cohort. Write cohortName",
        ),
        (
            "v1beta2\nkind: Cluster",
            "v1beta1\nkind: Cluster",
            "line 15: ClusterQueue research is in v1beta1, which has no",
        ),
        ("cohortName: everyone", "admissionChecks: [a]", "line 15: ClusterQueue research is in v1beta2, which has no"),
        ("cohortName: everyone", "flavorFungibility: {whenCanBorrow: Borrow}", "line 15: ClusterQueue research is in"),
        ("spec:\n  nodeLabels", "  spec:\n   nodeLabels", "line 6: metadata.spec is no field of this kind"),
        ("spec:\n  nodeLabels", "spec:\nnodeLabels", "line 7: nodeLabels is no field of this kind"),
        (
            "  name: a100\nspec",
            "  name: a100\n  lables: {a: b}\nspec",
            "line 6: metadata.lables is no field of this kind. Write labels",
        ),
        ("kind: LocalQueue\n", "kind: LocalQueue\nitems: []\n", "line 28: items is no field of this kind"),
        ("namespaceSelector: {}", "namespaceSelector: ''", "line 16: expected lines of the form"),
        ("nominalQuota: 96", "nominalQuota: 96, borrowingLimit: ''", "line 22: '' is not a Kubernetes quantity"),
        ("nominalQuota: 96", "nominalQuota: 010", "line 22: without quotes, kubectl would refuse 010 or read it as"),
        ("nominalQuota: 96", "nominalQuota: 1.5", "line 22: without quotes, kubectl would refuse 1.5"),
        (
            "nvidia-tesla-a100",
            "true",
            "line 8: kubectl takes 'true' for true or false, not for text. Put it in quotes.",
        ),
        ("nvidia-tesla-a100", "", "line 8: kubectl takes '' for no value"),
        ("nvidia-tesla-a100", "a\n    y: b", "line 9: kubectl takes 'y' for true or false"),
        ("nvidia-tesla-a100", "!vault a", "line 8: a manifest cannot have the tag !vault"),
        ("namespace: vision", "namespace: 0819", "line 29: kubectl takes '0819' for a number"),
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


def test_a_file_that_begins_like_json_and_goes_on_as_yaml_keeps_its_indentation(load):
    first = json.dumps(flavor("first"))
    assert meaning(load(f"{first}\n{EXAMPLE}"))[1:] == meaning(load(EXAMPLE))


def options(**given):
    return {"files": None, "objects": None, "namespace": None} | given


def test_the_namespace_is_for_local_queues_that_name_none():
    objects = [local_queue("a", namespace=None), local_queue("b", namespace="own"), flavor()]
    declared = load_declaration(options(objects=objects, namespace="given"))
    assert [each.key.namespace for each in declared.manifests] == ["given", "own", ""]
    with pytest.raises(Failure, match="Add it to its metadata, or set kueue_queues_namespace"):
        load_declaration(options(objects=objects))
    with pytest.raises(Failure, match="'Not_One' cannot be a namespace"):
        load_declaration(options(objects=objects, namespace="Not_One"))
    with pytest.raises(Failure, match="LocalQueue own/b is also declared"):
        load_declaration(options(objects=[*objects, local_queue("b", namespace=None)], namespace="own"))


@pytest.mark.parametrize("content", ["", "# later\n", "[]", "{apiVersion: v1, kind: List, items: []}"])
def test_only_an_empty_list_of_objects_declares_that_there_are_none(tmp_path, content):
    assert load_declaration(options(objects=[])).manifests == ()
    (tmp_path / "empty.yml").write_text(content)
    named = [str(tmp_path / "empty.yml")]
    for given in (options(files=named), options(files=named, objects=[]), options(files=[])):
        with pytest.raises(Failure, match="Nothing is declared"):
            load_declaration(given)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("kustomization.yaml", "kubectl kustomize"),
        ("kustomization.yml", "kubectl kustomize"),
        ("Kustomization", "kubectl kustomize"),
        ("overlays/prod/kustomization.yaml", "kubectl kustomize"),
        ("Chart.yaml", "helm template"),
    ],
)
def test_a_folder_that_must_be_built_is_refused_with_the_command_that_builds_it(tmp_path, name, command):
    (tmp_path / "queues.yml").write_text(EXAMPLE)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("resources: [queues.yml]\n")
    for given in (tmp_path, tmp_path / name):
        with pytest.raises(Failure, match=re.escape(f"`{command} {(tmp_path / name).parent} > built.yml`")):
            files.load_documents([str(given)], [])


def test_a_kustomization_is_known_by_its_content_too(load):
    with pytest.raises(Failure, match="line 1: this is a kustomization"):
        load("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n" + EXAMPLE)


def test_a_link_to_a_folder_is_followed_once(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/queues.yml").write_text(EXAMPLE)
    (tmp_path / "site").mkdir()
    for name in ("a", "b"):
        (tmp_path / "site" / name).symlink_to("../shared")
    assert len(declare(files.load_documents([str(tmp_path / "site")], [])).manifests) == 3
