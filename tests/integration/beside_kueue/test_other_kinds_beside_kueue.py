"""The kinds that operators run, beside a manager. No operator runs: the tests write what one would."""

from contextlib import contextmanager

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from sandbox.proxy import refusal
from tests.support import moments
from tests.support.admission import AdmissionServer, DeniedError
from tests.support.kueue_scene import KueueScene
from tests.support.kueue_stand_in import hook
from tests.support.moments import Once
from tests.support.operators import LWS, is_suspended, kueues_cases, manifest, stopped_status, template
from tests.support.real_kueue import RealManager
from tests.support.safety import MANAGED, QUEUE, conditions, is_admitted, labels
from tests.support.scene import GROUP_NAME, outcomes, reasons, warnings

ALL = {"kinds": ["all"], "accept_risks": ["resize"]}
TRAINERS_HOOK = "validator.trainjob.trainer.kubeflow.org"


@pytest.fixture
def kueue(manager):
    manager.run_with_all_kinds()
    return manager


def needs(kueue, *kinds):
    if not set(kinds) <= set(kueue.operated):
        pytest.skip(f"This Kueue does not manage {kinds}")


def one_of_each(scene):
    jobs = {kind.lower(): scene.operated(kind, kind.lower()) for kind in scene.kueue.operated}
    if "trainjob" in jobs:
        # As if it were older than Kueue.
        scene.excuse(jobs["trainjob"])
        scene.note(scene.api.patch(jobs["trainjob"], {"spec": {"runtimePatches": None}}))
    return jobs


def no_copies(call):
    """As for a role that may not create jobs."""
    creates_job = call.method == "POST" and "/namespaces/" in call.path and "/workloads" not in call.path
    return refusal(403) if creates_job else call.forward()


def test_each_kind_is_imported_and_undone_with_nothing_stopped(scene, kueue):
    jobs = one_of_each(scene)
    scene.operated("LeaderWorkerSet", "serve")
    assert "would add up to" in warnings(scene.assert_settled())
    planned = scene.assert_settled(**ALL, dry_run=True)

    kueue.lag(Workload=1, RayService=2)
    done = scene.succeed(**ALL)
    assert scene.stopped() == []
    assert done["summary"] == planned["summary"]
    assert done["summary"]["checked"] == done["summary"]["imported"] == len(jobs) + 6
    workloads = scene.api.items("Workload", scene.ns)
    assert [is_admitted(each) for each in workloads] == [True] * (len(jobs) + 6)
    assert set(scene.labelled("RayCluster")) == {"raycluster", *(["rayservice-c"] * ("rayservice" in jobs))}
    assert "Drift" not in warnings(scene.assert_settled(**ALL))
    scene.assert_settled(accept_risks=["foreign_owner"])

    kueue.lag(RayCluster=2, JobSet=2)
    assert scene.succeed(state="absent")["summary"]["removed"] == len(jobs) + 6
    assert scene.stopped() == []
    assert scene.all_labelled() == set()
    assert not any(GROUP_NAME in labels(pod) for pod in scene.api.items("Pod", scene.ns))
    scene.assert_nothing_left()


def test_each_kind_is_evicted_resumed_and_then_undone(scene, kueue):
    api, jobs = scene.api, one_of_each(scene)
    scene.operated("LeaderWorkerSet", "serve", replicas=1)
    scene.succeed(**ALL)
    assert scene.stopped() == []

    api.patch(scene.queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    for name, job in jobs.items():
        wait_for(lambda job=job: is_suspended(api.fresh(job)), f"the suspension of {name}")
        api.patch(job, {"status": stopped_status(job["kind"])}, "status")
    wait_for(lambda: not api.items("Pod", scene.ns, MANAGED), "the LeaderWorkerSet's pods to go")
    wait_for(lambda: not any("QuotaReserved" in conditions(w) for w in scene.workloads().values()), "the quota")
    api.patch(scene.queue, {"spec": {"stopPolicy": "None"}})
    for name, job in jobs.items():
        wait_for(lambda job=job: not is_suspended(api.fresh(job)), f"{name} to resume")
    assert {name for name, each in scene.workloads().items() if is_admitted(each)} >= jobs.keys()

    # KubeRay gives the new cluster its job's labels.
    cluster = manifest("RayCluster", scene.ns, "second", {QUEUE: "main"})
    cluster["metadata"]["ownerReferences"] = make.owned_by(jobs["rayjob"])
    kueue.catch_up()
    scene.note(api.create(cluster))
    evicted = scene.stopped()
    generations = {name: api.fresh(job)["metadata"]["generation"] for name, job in jobs.items()}
    kueue.lag(RayCluster=2)
    scene.succeed(state="absent")
    assert scene.stopped() == evicted
    assert "second" not in evicted
    assert generations == {name: api.fresh(job)["metadata"]["generation"] for name, job in jobs.items()}
    assert scene.all_labelled() == set()


def test_the_cases_of_kueues_own_answers_keep_running(scene, kueue):
    if not isinstance(kueue, RealManager) or scene.cluster.kueue != "v1beta2" or not (cases := kueues_cases(scene.ns)):
        pytest.skip("It takes BATCHOPS_KIND_CASES and a real manager of v1beta2")
    for case in cases:
        scene.api.create_all(case["needs"])
    kueue.catch_up()
    for case in cases:
        scene.note(scene.api.create(case["object"]))
    assert scene.succeed(**ALL)["summary"]["imported"] == len(cases)
    assert scene.stopped() == []


def test_without_proof_a_workload_stays_until_kueue_has_had_time_to_see_the_label_go(scene, kueue, proxy):
    scene.operated("JobSet", "set")
    scene.succeed(**ALL)
    kueue.catch_up()
    kueue.lag(JobSet=3)

    def stir():
        for job in scene.api.items("Job", scene.ns):
            scene.api.patch(job, {"metadata": {"annotations": {"example.com/stirred": "yes"}}})

    finishing = Once(lambda call: call.is_write and b"ImportUndone" in call.body, stir, landed=True, then=no_copies)
    patience = {"kueue.apply.protocol.retirement.LONGEST_LAG_SECONDS": 4}
    result = scene.run_through(proxy, finishing, state="absent", constants=patience)
    assert (outcomes(result), finishing.happened) == ({"set": "removed"}, True)
    assert scene.stopped() == []


def test_kueue_confirms_the_pod_sets_where_its_version_does_not_tell(scene, kueue, proxy):
    kinds = [kind for kind in kueue.operated if kind.startswith(("Ray", "App", "Train", "Spark"))]
    for kind in kinds:
        scene.operated(kind, kind.lower())
    if isinstance(kueue, RealManager):
        scene.operated("RayJob", "sidecar", submissionMode="SidecarMode")
    if isinstance(kueue, RealManager) and "TrainJob" in kinds:
        scene.operated("TrainJob", "sized", trainer={"numNodes": 2, "resourcesPerNode": {"requests": {"cpu": "3"}}})
    options = {**ALL, "kueue_version": "v9.0.0"}

    refused = scene.run_through(proxy, no_copies, **options)
    assert set(outcomes(refused).values()) == {"skipped"}
    assert "Kueue must be shown a suspended copy" in reasons(refused)["rayjob"]
    assert "has Kueue confirm" in warnings(scene.assert_settled(**options, dry_run=True))

    done = outcomes(scene.succeed(**options))
    assert {name for name in done if done[name] != "imported"} == {"sparkapplication"} & done.keys()
    assert scene.stopped() == []
    assert "Drift" not in warnings(scene.assert_settled(**options))
    scene.assert_nothing_left()


def test_what_kueue_forbids_is_skipped_though_the_sample_passes(scene, kueue):
    scene.operated("RayCluster", "a-sound")
    scene.operated("RayCluster", "autoscaled", enableInTreeAutoscaling=True)
    scene.operated("RayCluster", "odd", {"kueue.x-k8s.io/max-exec-time-seconds": "5000"})
    with guarded(scene, "vraycluster.kb.io", "ray.io", "rayclusters", deny_odd):
        result = scene.succeed(kinds=["all"], accept_risks=["deadline"])
    assert outcomes(result) == {"a-sound": "imported", "autoscaled": "skipped", "odd": "skipped"}
    assert "spec.future: a rule of a later release" in reasons(result)["odd"]
    assert scene.stopped() == []


def deny_odd(new, _):
    if new["metadata"]["name"] == "odd" and QUEUE in labels(new):
        raise DeniedError(f"[metadata.labels[{QUEUE}]: field is immutable, spec.future: a rule of a later release]")


def deny_patches(new, old):
    if new["spec"].get("runtimePatches") != old["spec"].get("runtimePatches"):
        raise DeniedError("spec.runtimePatches: Forbidden: can only be modified when the TrainJob is suspended")


@contextmanager
def guarded(scene, name, group, plural, review):
    """A validating webhook in the scene's namespace, which is asked in place of any other of its name."""
    api, cluster, asked = scene.api, scene.cluster, []
    kueues = api.get("ValidatingWebhookConfiguration", None, "kueue-validating-webhook-configuration")

    def answer(_, request):
        asked.append(request)
        review(request["object"], request["oldObject"])

    def is_asked():
        [job, *_] = api.request(
            "GET", f"/apis/{group}/{'v1' if group == 'ray.io' else 'v1alpha1'}/namespaces/{scene.ns}/{plural}"
        )["items"]
        api.patch(
            job,
            {"metadata": {"annotations": {"example.com/ping": str(len(asked)) + job["metadata"]["resourceVersion"]}}},
        )
        return asked

    with AdmissionServer(answer, cluster.ca_file, cluster.key_file) as server:
        here = {"matchLabels": {"kubernetes.io/metadata.name": scene.ns}}
        ours = hook(name, server.url, cluster.ca_file, group, plural, namespaceSelector=here)
        api.patch(kueues, {"webhooks": [*(each for each in kueues["webhooks"] if each["name"] != name), ours]})
        try:
            wait_for(is_asked, "the webhook to apply")
            yield
        finally:
            api.patch(kueues, {"webhooks": kueues["webhooks"]})


def test_an_old_train_job_gets_kueues_patch_past_trainers_webhook(scene, kueue):
    needs(kueue, "TrainJob")
    job = scene.operated("TrainJob", "old")
    scene.note(scene.api.patch(job, {"spec": {"runtimePatches": None}}))
    with guarded(scene, TRAINERS_HOOK, "trainer.kubeflow.org", "trainjobs", deny_patches):
        assert TRAINERS_HOOK in "\n".join(scene.succeed(**ALL)["text"])
    assert [each["manager"] for each in scene.api.fresh(job)["spec"]["runtimePatches"]] == ["kueue.x-k8s.io/manager"]
    assert scene.stopped() == []


@pytest.mark.parametrize("edited", ["TrainingRuntime", "RayCluster"])
def test_an_edit_after_the_plan_keeps_the_label_off(scene, kueue, proxy, edited):
    kind = "TrainJob" if edited == "TrainingRuntime" else edited
    needs(kueue, kind)
    job = scene.operated(kind, "job")
    scene.excuse(job)
    lead = "/spec/template/spec/replicatedJobs/0/template/spec/template"
    change = (lead, template({"cpu": "3"})) if kind == "TrainJob" else ("/spec/enableInTreeAutoscaling", True)

    def edit():
        scene.api.patch(scene.api.get(edited, scene.ns, "job"), [{"op": "add", "path": change[0], "value": change[1]}])

    result = scene.run_through(proxy, Once(moments.admitting, edit), **ALL)
    assert "was changed during the run" in reasons(result)["job"]
    assert (scene.stopped(), scene.all_labelled(), is_suspended(scene.api.fresh(job))) == ([], set(), False)
    scene.assert_nothing_left()


def test_a_replaced_worker_leaves_the_other_pods_of_its_group_alone(kueue):
    kueue.run(waitForPodsReady={"timeout": "2s", "recoveryTimeout": "2s"})
    scene = KueueScene(kueue)
    scene.operated("LeaderWorkerSet", "serve", replicas=1)
    scene.succeed(**ALL)
    lost = scene.api.get("Pod", scene.ns, "serve-0-2")
    scene.excuse(lost)
    scene.api.delete(lost)
    of_the_set = {key: value for key, value in labels(lost).items() if key.startswith(LWS)}
    worker = make.pod(scene.ns, "serve-0-2", of_the_set)
    worker["metadata"]["ownerReferences"] = lost["metadata"]["ownerReferences"]
    scene.note(scene.api.create(worker))
    kueue.catch_up()
    assert all("PodsReady" in conditions(scene.workloads()[name]) for name in ("serve-0", "serve-0-1"))
    assert outcomes(scene.succeed(**ALL)) == {"serve-0": "unchanged", "serve-0-1": "unchanged", "serve-0-2": "imported"}
    assert scene.stopped() == []
