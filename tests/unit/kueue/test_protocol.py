"""The decisions that a run makes while it holds queues and writes to running work."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.job import JOB
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.trainjob import TRAIN_JOB
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import (
    Failure,
    TransportError,
    Trouble,
    api_error,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.objects import FIELD_MANAGER
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api import marks
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.local_queues import LocalQueue
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.records import HoldRecord
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.apply.protocol.exemption import (
    refuses_only_queue_label,
    refusing_hook,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.apply.protocol.hold import Labels
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.apply.protocol.lease import (
    disown_patch,
    hold_patch,
    release_patch,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.apply.protocol.turn import (
    Pace,
    by_pace,
    raise_if_fatal,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.apply.protocol.verification import (
    Seen,
    fault_of_member,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.members import State
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.recovery import may_discard
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.writes.alteration import AlteredError
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.reasons.writing import WriteProblem
from ansible_collections.batchops.scheduling.plugins.module_utils.task.module import Interrupted

from tests.support.paper import Paper

POLICY = "/spec/stopPolicy"
HOLD = "/metadata/annotations/scheduling.batchops.io~1hold"


def queue(policy, hold=None, managers=()):
    metadata = {"namespace": "ns", "name": "q", "uid": "u", "generation": 3, "managedFields": list(managers)}
    metadata["annotations"] = {marks.HOLD: hold.encode()} if hold else {}
    return LocalQueue({"metadata": metadata, "spec": {"stopPolicy": policy}})


def operations(patch, op):
    return {each["path"]: each.get("value") for each in patch if each["op"] == op}


@pytest.mark.parametrize(
    ("policy", "hold", "stop", "previous", "written"),
    [
        ("None", None, True, "None", "Hold"),
        ("None", None, False, None, None),
        ("Hold", None, True, None, None),  # the admin's own hold must outlast the run
        ("HoldAndDrain", None, False, None, None),
        ("Hold", HoldRecord("dead", "None"), False, "None", "Hold"),  # a killed run's is still to be lifted
        ("Hold", HoldRecord("dead", None), True, None, None),
    ],
)
def test_a_hold_records_only_a_policy_that_a_run_has_changed(policy, hold, stop, previous, written):
    patch = hold_patch(queue(policy, hold), "me", "now", stop=stop)
    added, tested = operations(patch, "add"), operations(patch, "test")
    assert (added[HOLD], added.get(POLICY)) == (HoldRecord("me", previous).encode(), written)
    assert (tested["/metadata/generation"], tested[HOLD]) == (3, hold and hold.encode())


@pytest.mark.parametrize(
    ("policy", "previous", "restored"),
    [("Hold", "None", "None"), ("Hold", None, None), ("HoldAndDrain", "None", None), ("None", "None", None)],
)
def test_a_release_leaves_a_policy_that_someone_else_has_set(policy, previous, restored):
    hold = HoldRecord("me", previous)
    patch = release_patch(queue(policy, hold))
    assert operations(patch, "add").get(POLICY) == restored
    assert list(operations(patch, "remove")) == [HOLD]
    assert operations(patch, "test") == {HOLD: hold.encode(), "/metadata/generation": 3}


def test_the_policy_goes_back_to_those_who_owned_it():
    git, other, ours = (
        {"manager": name, "operation": "Apply", "fieldsV1": {"f:spec": {}}} for name in ("git", "other", FIELD_MANAGER)
    )
    patch = disown_patch(queue("None", managers=[git, other, ours]), [git])
    assert list(operations(patch, "remove")) == ["/metadata/managedFields/2"]
    assert list(operations(patch, "add")) == ["/metadata/managedFields/0/fieldsV1/f:spec/f:stopPolicy"]


@pytest.mark.parametrize(
    ("labels", "never_admitted", "needed"),
    [
        (Labels.NEVER_SENT, False, False),
        (Labels.NEVER_SENT, True, False),
        (Labels.UNKNOWN, True, False),
        (Labels.UNKNOWN, False, True),
        (Labels.REMOVED, True, True),
        (Labels.REMOVED, False, True),
    ],
)
def test_which_workloads_go_only_with_proof(labels, never_admitted, needed):
    assert labels.need_proof(never_admitted=never_admitted) is needed


@pytest.mark.parametrize(
    ("never_admitted", "owners", "allowed"),
    [
        (False, [], True),
        (False, [(False, State.RUNNING)], True),
        (False, [(False, State.RUNNING), (True, State.RUNNING)], False),
        (True, [(True, State.RUNNING)], True),
        (True, [(True, State.SUSPENDED)], False),
    ],
)
def test_a_workload_stays_while_labelled_work_depends_on_it(never_admitted, owners, allowed):
    members = [SimpleNamespace(managed=managed, state=state) for managed, state in owners]
    assert may_discard(SimpleNamespace(never_admitted=never_admitted), members) is allowed


@pytest.mark.parametrize(
    ("pace", "suspects", "alone"),
    [
        (Pace.TOGETHER, "b", ""),
        (Pace.FIRST_ALONE, "", "ja"),
        (Pace.FIRST_ALONE, "c", "jac"),
        (Pace.ONE_BY_ONE, "", "jabc"),
    ],
)
def test_which_steps_are_written_alone(pace, suspects, alone):
    kinds = {"j": "Job", "a": "Pod", "b": "Pod", "c": "Pod"}
    steps = [SimpleNamespace(name=name, work=SimpleNamespace(kind=kind)) for name, kind in kinds.items()]
    first, rest = by_pace(steps, pace, lambda step: step.name in suspects)
    assert [step.name for step in first] == list(alone)
    assert [step.name for step in rest] == [name for name in kinds if name not in alone]


@pytest.mark.parametrize(
    ("failure", "code"),
    [
        (api_error("patch", 403, "denied"), None),
        (AlteredError("suspends it"), None),
        (AlteredError("suspends it", written=True), WriteProblem.UNLIKE_DRY_RUN),
        (TransportError("no reply"), WriteProblem.SERVER_FAILING),
        (api_error("patch", 409, "conflict", may_have_landed=True), WriteProblem.SERVER_FAILING),
        (Interrupted(), Trouble.INTERRUPTED),
    ],
)
def test_which_failures_of_a_step_end_the_run(failure, code):
    ended = None
    try:
        raise_if_fatal(failure)
    except Failure as error:
        ended = error.reason.code
    assert ended is code


@pytest.mark.parametrize(
    ("kind", "hook", "known"),
    [
        (JOB, "vjob.kb.io", True),
        (JOB, "policy.example.com", False),
        (JOB, "validator.trainjob.trainer.kubeflow.org", False),
        (TRAIN_JOB, "validator.trainjob.trainer.kubeflow.org", True),
    ],
)
def test_only_the_webhooks_of_kueue_and_the_operator_may_be_exempted_from(kind, hook, known):
    error = api_error("patch", 403, f'admission webhook "{hook}" denied the request: no')
    assert refusing_hook(error, kind) == (hook if known else "")


@pytest.mark.parametrize(
    ("fields", "exemptible"),
    [
        ([f"metadata.labels[{marks.QUEUE}]"], True),
        ([f"metadata.labels[{marks.QUEUE}]", f"metadata.labels[{marks.PRIORITY_CLASS}]"], True),
        ([f"metadata.labels[{marks.QUEUE}]", "spec.parallelism"], False),
        ([f"metadata.labels[{marks.PRIORITY_CLASS}]"], False),
    ],
)
def test_the_exemption_is_for_the_queue_label_alone(fields, exemptible):
    complaints = ", ".join(f"{field}: field is immutable" for field in fields)
    assert refuses_only_queue_label(api_error("patch", 403, f"denied the request: [{complaints}]")) is exemptible


WELL = Seen("uid", managed=True, state=State.RUNNING, terminating=False, started="then")
RESTARTED = "has been suspended and resumed, so its pods are new"


@pytest.mark.parametrize(
    ("seen", "watched", "fault"),
    [
        (WELL, {}, ""),
        (None, {}, "is gone"),
        (None, {"finished": True}, ""),
        (None, {"finished": True, "suspended": True}, "is gone"),
        (WELL._replace(terminating=True), {}, "is terminating"),
        (WELL._replace(state=State.SUSPENDED), {}, "has been suspended since"),
        (WELL, {"suspended": True}, RESTARTED),
        (WELL._replace(started="later"), {}, RESTARTED),
        (WELL._replace(managed=False), {}, "has lost its labels"),
        (WELL, {"managed": False}, "has Kueue's labels again, which something puts back"),
    ],
)
def test_the_final_check(seen, watched, fault):
    paper = Paper()
    paper.job("train")
    [work] = paper.snapshot(paper.options()).works
    job = replace(work.lead, started="then", ready=True)
    assert fault_of_member(job, seen, **{"managed": True, "finished": False, "suspended": False} | watched) == fault
