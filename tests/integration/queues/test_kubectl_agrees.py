"""Each file goes through the real kubectl and through us. We refuse what it refuses, and otherwise mean the same."""

import itertools
import json
import os
import subprocess

import pytest
import yaml
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.views.files import queues_text
from ansible_collections.batchops.scheduling.plugins.module_utils.task import yaml_text
from ansible_collections.batchops.scheduling.plugins.module_utils.task.yaml_types import TEXT

from sandbox.binaries import binary

# Every short word from the characters that numbers are made of, and the longer ones that YAML treats specially.
WORDS = [
    *("".join(letters) for length in range(1, 5) for letters in itertools.product("018_.eExob-+", repeat=length)),
    *("y", "Y", "n", "N", "yes", "Yes", "YES", "yEs", "no", "on", "On", "off", "OFF", "true", "True", "tRue", "false"),
    *("null", "Null", "NULL", "nUll", "~", "=", "0x1F", "0X1f", "0o17", "0b101", "1_000", "1e-03", "1.5e+3", "12e45"),
    *("1:30", "2026-01-01", "1.2.3", "99999999999999999999"),
]
WORDS.remove("-")  # It would begin a list.


def kubectl(*arguments, cluster=None, text=None):
    connection = ("--kubeconfig", cluster.kubeconfig if cluster else os.devnull)
    command = [binary("kubectl"), *connection, *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def read_by_kubectl(text):
    done = kubectl("label", "--local", "-f", "-", "a=b", "-o", "json", text=text)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_no_word_that_we_take_for_text_is_anything_else_to_kubectl():
    text = "apiVersion: v1\nkind: Words\nmetadata: {name: a}\nwords:\n" + "".join(f"- {word}\n" for word in WORDS)
    ours = yaml_text.parse(text.encode(), "words.yml").value["words"].value
    theirs = read_by_kubectl(text)["words"]
    assert [
        node.value for node, word in zip(ours, theirs, strict=True) if node.tag == TEXT and node.value != word
    ] == []
    assert {"yEs", "1:30", "2026-01-01", "1.2.3", "e1"} <= {node.value for node in ours if node.tag == TEXT}


def test_every_word_that_we_write_is_read_back_by_kubectl_by_ansible_and_by_us():
    words = [*WORDS, ".inf", ".NaN", "<<", ""]
    text = queues_text([("", {"apiVersion": "v1", "kind": "Words", "metadata": {"name": "a"}, "words": words})])
    assert read_by_kubectl(text.partition("---\n")[2])["words"] == words
    assert yaml.load(text, yaml.CSafeLoader)["words"] == words
    ours = yaml_text.parse(text.encode(), "words.yml").value["words"].value
    assert [(node.value, node.tag) for node in ours] == [(word, TEXT) for word in words]


QUEUE = """\
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: NAME}
spec:
  nodeLabels: {pool: a}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: NAME}
spec:
  cohortName: teams
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: NAME
          resources: [{name: cpu, nominalQuota: 16, borrowingLimit: 4}]
"""


@pytest.mark.skipif(not os.environ.get("BATCHOPS_CRDS"), reason="the compact CRDs refuse nothing")
@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("cohortName", "cohort", 11),
        ("borrowingLimit", "borowingLimit", 17),
        ("  cohortName: teams", "  cohortName: teams\n  withinClusterQueue: Never", 12),
        ("spec:\n  nodeLabels", "nodeLabels", 4),
        ("{name: NAME}\nspec:\n  nodeLabels: {pool: a}", "{name: NAME, nodeLabels: {pool: a}}", 3),
        ("pool: a", "pool: 007", 5),
        ("pool: a", "pool: no", 5),
        ("teams", "1e3", 11),
        ("borrowingLimit: 4", "borrowingLimit: 0.5", 17),
        ("borrowingLimit: 4", "borrowingLimit: ''", 17),
        ("namespaceSelector: {}", "namespaceSelector: ''", 12),
    ],
)
def test_what_kubectl_refuses_is_refused_with_its_line(cluster, ns, run_module, tmp_path, old, new, line):
    file = tmp_path / "q.yml"
    file.write_text(QUEUE.replace(old, new).replace("NAME", ns))
    assert kubectl("apply", "--dry-run=server", "-f", file, cluster=cluster).returncode != 0
    mark = cluster.audit_mark()
    assert f"q.yml, line {line}: " in run_module("kueue_queues", files=[str(file)])["msg"]
    assert cluster.writes_since(mark) == []


def test_the_output_of_a_kustomization_is_judged_and_its_raw_files_are_not(ns, run_module, tmp_path):
    folder = tmp_path / "prod"
    folder.mkdir()
    (folder / "queues.yml").write_text(QUEUE.replace("NAME", ns))
    patch = json.dumps([{"op": "add", "path": "/spec/stopPolicy", "value": "HoldAndDrain"}])
    patches = [{"target": {"kind": "ClusterQueue"}, "patch": patch}]
    (folder / "kustomization.yaml").write_text(yaml.safe_dump({"resources": ["queues.yml"], "patches": patches}))
    assert (
        f"kubectl kustomize {folder} > built.yml" in run_module("kueue_queues", files=[str(folder)], check=True)["msg"]
    )

    (tmp_path / "built.yml").write_text(kubectl("kustomize", folder).stdout)
    planned = run_module("kueue_queues", files=[str(tmp_path / "built.yml")], check=True)["planned"]
    assert [obj["spec"]["stopPolicy"] for obj in planned if obj["kind"] == "ClusterQueue"] == ["HoldAndDrain"]
