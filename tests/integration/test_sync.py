"""The sync engine on objects that are no gang's: cluster-wide, with no owner and no spec."""

from ansible_collections.batchops.scheduling.plugins.module_utils.kube.client import Client
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.connection import Connection
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Trouble
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.resources import PRIORITY_CLASSES
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.apply.engine import apply, read_existing, sync
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.desired import Desired
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.plan import (
    CREATED,
    DELETED,
    OUTCOMES,
    Claim,
    Rules,
    Verdict,
    plan,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.task.module import Run
from ansible_collections.batchops.scheduling.plugins.module_utils.task.report import Report


def test_cluster_wide_objects_are_kept_and_written_in_the_callers_order(api, cluster, ns):
    run = Run(Client(Connection({"kubeconfig": str(cluster.kubeconfig)})), {}, Report(False, OUTCOMES), wants_diff=True)
    rules = Rules(PRIORITY_CLASSES, ns)

    def claim(name, text):
        return Claim(
            "", f"{ns}-{name}", {}, Desired([], {"value": 1, "description": text}) if text else Verdict.OBSOLETE
        )

    def synced(text, keep=None):
        existing = read_existing(run.client, PRIORITY_CLASSES)
        return sync(run, rules, [claim("old", text)], existing, lambda client, claim: keep)[0].outcome

    assert [synced(text) for text in "aab"] == ["created", "unchanged", "updated"]
    assert api.get("PriorityClass", None, f"{ns}-old")["description"] == "b"
    assert run.report.before[f"PriorityClass {ns}-old"]["description"] == "a"
    assert synced("", keep=Trouble.ERROR(message="It is in use.")) == "skipped"

    mark = cluster.audit_mark()
    steps = plan([claim("old", ""), claim("new", "a")], read_existing(run.client, PRIORITY_CLASSES), rules)
    for outcome in (CREATED, DELETED):
        steps = apply(run, rules, steps, [outcome], lambda client, claim: None)
    assert [write.split()[0] for write in cluster.writes_since(mark)] == ["create", "delete"]
