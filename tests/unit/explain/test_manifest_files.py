"""Manifests of work, as people write them."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.explain.manifests import read_submissions
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import parse_quantity
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.input.files import load_documents

JOB = """\
apiVersion: batch/v1
kind: Job
metadata:
  generateName: train-
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 2
  template:
    spec:
      volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0400}}]
      containers:
        - name: main
          resources:
            limits: {cpu: 0.5, nvidia.com/gpu: 1}
"""


def read(tmp_path, content, namespace="ns"):
    path = tmp_path / "job.yml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_submissions(load_documents([str(path)], []), namespace)


@pytest.mark.parametrize(
    "content",
    [JOB, JOB.replace("\n", "\r\n"), JOB.encode("utf-8-sig"), JOB.encode("utf-16"), f"---\n\n{JOB}---\n"],
    ids=["plain", "crlf", "bom", "utf-16", "blank documents"],
)
def test_a_job_reads_the_same_however_it_is_saved(tmp_path, content):
    [submission], _ignored = read(tmp_path, content)
    spec = submission.objects[0]["spec"]
    assert (tuple(submission.subject), spec["parallelism"]) == (("Job", "ns", "train-"), 2)
    assert spec["template"]["spec"]["containers"][0]["resources"] == {"limits": {"cpu": "0.5", "nvidia.com/gpu": "1"}}


@pytest.mark.parametrize("cpu", [".5", "5E-01", "5.0e-1"])
def test_a_fraction_of_a_cpu_may_have_an_exponent(tmp_path, cpu):
    [submission], _ignored = read(tmp_path, JOB.replace("cpu: 0.5", f"cpu: {cpu}"))
    [container] = submission.objects[0]["spec"]["template"]["spec"]["containers"]
    assert parse_quantity(container["resources"]["limits"]["cpu"]) == 0.5


def test_other_objects_are_named_and_left_out(tmp_path):
    others = "---\n{apiVersion: v1, kind: ConfigMap}\n---\n{apiVersion: batch.volcano.sh/v1alpha1, kind: Job}\n"
    submissions, ignored = read(tmp_path, JOB + others)
    assert (len(submissions), [each.split()[0] for each in ignored]) == (1, ["ConfigMap", "Job"])


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("kind: Job", "kind: job", "line 1: .* Write kind: Job and apiVersion: batch/v1"),
        ("kind: Job", "kind: 'Job '", "line 1: Kubernetes has no kind 'Job ' .* Write kind: Job"),
        ("kind: Job", "kind: Job.", "Write kind: Job"),
        ("kind: Job", "kind: \N{FULLWIDTH LATIN CAPITAL LETTER J}ob", "Write kind: Job"),
        ("batch/v1", "v1", "Write kind: Job and apiVersion: batch/v1"),
        ("parallelism: 2", "Parallelism: 2", "line 7: .* Write parallelism"),
        ("parallelism: 2", "parallelism: '2'", "line 7: '2' is not a whole number"),
        ("parallelism: 2", "parallelism: 010", "line 7: without quotes"),
        ("parallelism: 2", "parallelism: -1", "line 7: -1 is no number of pods"),
        ("parallelism: 2", "paralelism: 64", "line 7: .* Write parallelism"),
        ("limits:", "requests:", "line 13: Kubernetes needs a limit of nvidia.com/gpu"),
        ("resources:", "resource:", "line 13: .* under a container's `resources`"),
        ("            limits", "          limits", "line 14: .* under a container's `resources`"),
        ("limits:", "limit:", "line 14: .* Write limits"),
        ("cpu: 0.5", "CPU: 0.5", "line 14: Kubernetes has no resource 'CPU'"),
        ("cpu: 0.5", "memory: 4GB", "line 14: .*4GB"),
        ("gpu: 1", "gpu: 0.5", "line 14: 0.5 is no whole number"),
        ("queue-name: main", "queue-name: no", "line 5: kubectl takes 'no' for true or false"),
        ("  generateName: train-\n", "", "has no name"),
        ("  template:", "  templat:", "lacks a pod template"),
        ("kind: Job", "kind: Secret", "have no work"),
    ],
)
def test_a_slip_is_named_with_its_line(tmp_path, right, wrong, message):
    with pytest.raises(Failure, match=message):
        read(tmp_path, JOB.replace(right, wrong))


def test_a_namespace_is_not_guessed(tmp_path):
    with pytest.raises(Failure, match="Job train- has no namespace"):
        read(tmp_path, JOB, namespace="")
