"""An operator whose gang scheduling is on keeps its jobs' PodGroups, and would undo what we write to them."""

import pytest

from sandbox import objects as make
from tests.integration.gang.scene import (
    GROUP_NAME,
    VOLCANO,
    counts,
    mpi_job,
    pods_of,
    queue,
    training_job,
    warnings,
)

OPERATOR = "the-operator"
THEIR_SPEC = {"minMember": 2, "minResources": {"cpu": "1"}, "queue": "default"}


def submit(api, job):
    """A user creates the job, and its operator writes its status."""
    created = api.create(job | {"status": None})
    path = f"{api.path(job['kind'], job['metadata']['namespace'], job['metadata']['name'])}/status"
    status = {"status": {"startTime": "2026-01-01T00:00:00Z"}}
    api.request("PATCH", f"{path}?fieldManager={OPERATOR}", status, "application/merge-patch+json")
    return created


def operators_group(job, name=None, **metadata):
    namespace, name = job["metadata"]["namespace"], name or job["metadata"]["name"]
    metadata = make.metadata(namespace, name, ownerReferences=make.owned_by(job), **metadata)
    return {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup", "metadata": metadata, "spec": THEIR_SPEC}


def test_only_options_change_the_training_operators_group(api, ns, converge):
    api.create(queue(ns))
    # Earlier releases sized such a group, and recorded that.
    recorded = {"scheduling.batchops.io/managed-fields": "spec.minMember,spec.minResources"}
    group = api.create(operators_group(api.create(training_job(ns, priorityClass="high")), annotations=recorded))
    assert counts(converge("podgroup")) == {"unchanged": 1}

    assert "will undo all but the queue" in warnings(converge("podgroup", queue=ns))
    assert counts(converge("podgroup")) == {"unchanged": 1}
    assert counts(converge("podgroup", state="absent")) == {"skipped": 1}
    assert api.fresh(group)["spec"] == THEIR_SPEC | {"queue": ns}


@pytest.mark.parametrize("job", [mpi_job, training_job])
@pytest.mark.parametrize(("editor", "put_back"), [(OPERATOR, False), ("kubectl-edit", True)])
def test_our_group_is_left_once_the_operator_has_resized_it(api, ns, converge, job, editor, put_back):
    created = submit(api, job(ns))
    converge("podgroup")
    api.apply(operators_group(created), editor)
    assert converge("podgroup")["changed"] is put_back


def test_our_group_is_left_once_the_operator_links_pods_by_itself(api, ns, converge):
    job = submit(api, training_job(ns))
    converge("podgroup")
    for pod in pods_of(job, annotations={GROUP_NAME: "train"}):
        api.apply(pod, OPERATOR)
    # A write that only removes fields leaves no trace of its writer.
    api.patch(api.get(VOLCANO, ns, "train"), {"spec": {"minResources": None}})

    done = converge("podgroup")
    assert (counts(done), done["report"]["links"][0]["add_to_templates"]) == ({"unchanged": 1}, {})
    assert converge("podgroup", state="absent")["report"]["selections"] == []
