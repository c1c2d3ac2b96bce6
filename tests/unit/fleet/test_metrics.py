from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.metrics import render_metrics
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.overview import ClusterView
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.state import Status
from prometheus_client.parser import text_string_to_metric_families

from tests.unit.fleet import sample


def samples(overview):
    families = list(text_string_to_metric_families(render_metrics(overview)))
    assert len(families) == len({family.name for family in families})
    assert {family.type for family in families} == {"gauge"}
    return [entry for family in families for entry in family.samples]


def value(found, name, **labels):
    [match] = [entry.value for entry in found if entry.name == name and labels.items() <= entry.labels.items()]
    return match


def test_it_counts_by_kind_and_outcome_with_zeros():
    imports = sample.report(
        [("Pod", "ml", "a", "imported"), ("Job", "ml", "b", "imported"), ("Pod", "ml", "c", "failed")]
    )
    gangs = [
        ("PodGroup", "ml", "a", "created"),
        ("PodGroup", "ml", "b", "created"),
        ("PodDisruptionBudget", "ml", "c", "deleted"),
        ("Pod", "ml", "a-0", "updated"),
    ]
    reports = {"kueue_import": imports, "gang": sample.report(gangs, dry_run=True)}
    found = samples(sample.overview(ClusterView("eu", Status.FAILED, reports=reports)))

    assert value(found, "batchops_import_objects", cluster="eu", outcome="imported", dry_run="false") == 2
    assert value(found, "batchops_import_objects", outcome="failed") == 1
    assert [value(found, "batchops_podgroups", outcome=o, dry_run="true") for o in ("created", "updated")] == [2, 0]
    assert [value(found, "batchops_disruption_budgets", outcome=o) for o in ("created", "deleted")] == [0, 1]
    assert [value(found, "batchops_cluster_status", status=status) for status in ("failed", "changed")] == [1, 0]
    assert value(found, "batchops_changes", role="gang") == 4
    assert value(found, "batchops_last_run_timestamp_seconds") == sample.NOW.timestamp()


def test_a_label_keeps_any_text():
    found = samples(sample.fleet_of_markup())
    assert {entry.labels["cluster"] for entry in found if entry.labels} == {sample.MARKUP}


def test_no_series_repeats():
    series = [(entry.name, *sorted(entry.labels.items())) for entry in samples(sample.large_fleet())]
    assert len(series) == len(set(series))
