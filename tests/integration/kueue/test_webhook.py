import pytest

from sandbox.processes import wait_for
from tests.support.kueue_stand_in import QueueController, queue_label_webhook, refuses_queue_label
from tests.support.moments import admitting
from tests.support.scene import warnings

THEIRS = {"name": "example.com/theirs", "expression": "true"}


@pytest.fixture
def pod(scene):
    return scene.pod("a")


@pytest.fixture
def webhook(scene, pod):
    with queue_label_webhook(scene.cluster, pod) as configuration, QueueController(scene.api, scene.ns):
        yield configuration


def entries(scene, webhook):
    return {hook["name"]: hook.get("matchConditions", []) for hook in scene.api.fresh(webhook)["webhooks"]}


def test_by_default_the_refusal_is_explained(scene, webhook):
    assert "integration off" in scene.refuse("kueue_import_webhook_exemption=true")["msg"]
    assert scene.assert_settled(webhook_exemption=True, dry_run=True)["summary"]["imported"] == 1


def test_the_exemption_is_narrow_and_goes_without_touching_others_edits(scene, pod, webhook, proxy):
    during = {}

    def look(call, _):
        if admitting(call):
            manager = entries(scene, webhook)["vpod.kb.io"][0]["expression"].split('"')[-2]
            during.update(entries(scene, webhook), other_user=refuses_queue_label(scene.api, pod, manager))
            scene.api.patch(webhook, [{"op": "add", "path": "/webhooks/0/matchConditions/-", "value": THEIRS}])

    mark = scene.cluster.audit_mark()
    assert scene.run_with(proxy, look, webhook_exemption=True)["summary"]["imported"] == 1
    (entry,) = during["vpod.kb.io"]
    assert all(words in entry["expression"] for words in ('"UPDATE"', '"batchops"', f'["{scene.ns}"]'))
    assert (during["vjob.kb.io"], during["other_user"]) == ([], True)
    assert entries(scene, webhook) == {"vpod.kb.io": [THEIRS], "vjob.kb.io": []}
    assert sum("validatingwebhook" in write for write in scene.cluster.writes_since(mark)) == 2
    scene.assert_settled(webhook_exemption=True)

    wait_for(lambda: refuses_queue_label(scene.api, pod), "the webhook")
    scene.refuse("webhook_exemption", state="absent")
    assert scene.succeed(state="absent", webhook_exemption=True)["summary"]["removed"] == 1


def test_an_entry_left_by_a_killed_run_is_reported_and_removed(scene, pod, webhook, proxy):
    assert scene.signal_at(proxy, 1, webhook_exemption=True) is None
    assert len(entries(scene, webhook)["vpod.kb.io"]) == 1
    assert refuses_queue_label(scene.api, pod)
    assert "has the exemption of a run" in warnings(scene.assert_settled(state="recovered", dry_run=True))
    assert scene.succeed(state="recovered")["changed"]
    assert entries(scene, webhook)["vpod.kb.io"] == []


def test_an_entry_that_something_reverts_is_put_back(scene, webhook, proxy):
    def revert(call, _):
        if admitting(call):
            scene.api.patch(webhook, {"webhooks": webhook["webhooks"]})

    assert scene.run_with(proxy, revert, webhook_exemption=True)["summary"]["imported"] == 1
    assert entries(scene, webhook)["vpod.kb.io"] == []


def test_no_other_policy_is_got_round(scene, pod):
    with queue_label_webhook(scene.cluster, pod, ("vpod.kb.io", "policy.example.com")) as webhook:
        result = scene.run(webhook_exemption=True)
        assert result["failed"]
        assert '"policy.example.com" denied' in result["msg"]
        assert entries(scene, webhook) == {"vpod.kb.io": [], "policy.example.com": []}
    assert (scene.labelled(), scene.workloads()) == ({}, {})
