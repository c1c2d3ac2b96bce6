import re

from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.overview import ClusterView
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.state import Status
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.summary import render_summary
from markdown_it import MarkdownIt

from tests.unit.fleet import sample

GITHUB_LIMIT = 65_536


def parse(summary):
    return MarkdownIt("commonmark").enable("table").parse(summary)


def test_a_large_fleet_shows_every_cluster_with_trouble_first():
    summary = render_summary(sample.large_fleet())
    rows = [line for line in summary.splitlines() if "kueue_import:" in line]
    assert len(rows) == 50
    assert rows[0] == "| `gpu-49` | failed |  | 388 | kueue_import: would import 388, 10 skipped, 2 failed |"
    assert "- `LocalQueue ml/gpu does not exist.`<br>`Pod ml/lost-0`, `Pod ml/lost-1`, on `gpu-49`" in summary
    assert "- `Preemption is on.`<br>on `gpu-00`, `gpu-01`, `gpu-02` and 47 more" in summary
    assert summary.count("**over**") == 1
    assert "Changes to objects (19,498)" in summary
    assert "`Pod team-0/trainer-0-0` would be imported" in summary


def test_it_opens_with_what_changes_and_what_is_at_risk_and_folds_the_rest():
    summary = render_summary(sample.large_fleet())
    assert summary.splitlines()[2:5] == [
        "- **Restarts:** nothing",
        "- **Total:** would import 19,498, 500 skipped, 2 failed",
        "- **At risk:** 1 error, 1 quota overrun, 1 warning",
    ]
    in_sight = re.sub(r"(?s)<details>.*?</details>", "", summary)
    assert "`Preemption is on.`" in in_sight
    assert (
        "- `It is suspended.`<br>`Job batch/nightly-0`, `Job batch/nightly-1`, `Job batch/nightly-2` and 497"
        in in_sight
    )
    assert (in_sight.count("nvidia.com/gpu"), in_sight.count("memory"), summary.count("memory")) == (10, 0, 50)


def test_it_fits_a_comment_whatever_the_fleet_and_says_what_is_missing():
    def cluster(number):
        text = f"{number}" + "\N{SNOWMAN}" * 2000
        objects = [
            ("Pod", "ml", text, "imported"),
            ("Pod", "ml", "a", "failed", text),
            ("Pod", "ml", "b", "skipped", text),
        ]
        report = sample.report(objects, quota=[sample.quota("0", n, "1", text, "cpu") for n in "12"], warnings=[text])
        return ClusterView(text, Status.FAILED, reports={"kueue_import": report})

    summary = render_summary(sample.overview(*map(cluster, range(500))))
    assert len(summary.encode()) < GITHUB_LIMIT - 5000
    assert summary.count("more; `index.html` has them all") == 7


def test_text_from_a_cluster_is_only_ever_in_a_code_span():
    summary = render_summary(sample.fleet_of_markup())
    tokens = parse(summary)
    inline = [child for token in tokens for child in token.children or []]
    outside = "".join(token.content for token in inline if token.type != "code_inline")
    outside += "".join(token.content for token in tokens if token.type == "html_block")
    assert not any(word in outside for word in ("script", "img", "example.com", "@team", "bold", "heading", "close"))
    assert sum("<img src=x" in token.content for token in inline) >= 8
    assert sum(token.type == "td_open" for token in tokens) == 5 + 8
    assert not any(line.startswith("/") for line in summary.splitlines())


def test_the_name_of_a_resource_makes_no_link():
    row = {"resource": "www.example.com/gpu", "allocatable": "8", "queued": "3", "outside": "1"}
    reports = {"kueue_survey": sample.report([]) | {"coverage": [row]}}
    summary = render_summary(sample.overview(ClusterView("a", Status.PLANNED, reports=reports)))
    assert "- **Under quota:** 75% of `www.example.com/gpu` in use (1 outside)" in summary
    assert "example.com" not in re.sub("`.*?`", "", summary)


def test_a_plan_opens_with_the_forecast_and_goes_on_to_quota_and_git():
    summary = render_summary(sample.overview(sample.adoption())).replace("\N{RIGHTWARDS ARROW}", "->")
    assert summary.splitlines()[2:8] == [
        "- **Under quota:** 0% -> 87.5% of `nvidia.com/gpu` in use (16 -> 2 outside)",
        "- **Restarts:** nothing",
        "- **Stays outside:** 1 workload, of which none leaked",
        "- **New work:** gets its queue, unless it resembles 1 workload that routing would leave alone",
        "- **Total:** would update 1, would import 1, 1 skipped",
        "- **At risk:** nothing",
    ]
    in_order = [
        "- `A rule.`<br>`Pod ml/zed`, on `eu`, with `2 nvidia.com/gpu`",
        "| nominalQuota | `8` | `12` |",
        "| `0` | `14` | `12` | borrows |",
        "| `Deployment ml/ranker` | `metadata.labels` | `+ kueue.x-k8s.io/queue-name: main` | `eu` |",
    ]
    assert sorted(in_order, key=summary.index) == in_order
    assert "Not yet." not in summary


def test_what_may_restart_and_where_new_work_is_not_routed():
    def gist(*clusters):
        return sample.overview(*clusters).gist()

    cluster = sample.adoption()
    plain = ClusterView("us", Status.PLANNED, reports={"kueue_import": cluster.reports["kueue_import"]})
    assert gist(cluster, plain)["New work"].startswith("gets its queue on 1 of 2 clusters; is not routed on 1 of 2")
    cluster.reports["kueue_import"]["accepted_risks"] = ["preemption"]
    assert gist(cluster)["Restarts"] == "nothing, unless an accepted risk comes about (preemption)"
    cluster.reports["kueue_queues"]["objects"][0]["at_risk"] = ["Job ml/train"]
    jobs = cluster.reports["volcano_jobs"] = sample.report([("Job", "ml", name, "changed") for name in "ab"])
    for entry, state in zip(jobs["objects"], ("suspended", "running"), strict=True):
        entry |= {"state": state, "action": "some"}
    assert gist(cluster)["Restarts"] == "2 running workloads may stop or restart"
    assert [problem.objects for problem in sample.overview(cluster).stops] == [["Job ml/train"], ["Job ml/a"]]


def test_the_forecasts_sections_keep_text_in_code_spans():
    tokens = parse(render_summary(sample.overview(sample.adoption(sample.MARKUP))))
    inline = [child for token in tokens for child in token.children or []]
    assert sum("<img" in token.content for token in inline if token.type == "code_inline") >= 3
    assert not any("<img" in token.content for token in inline if token.type != "code_inline")
