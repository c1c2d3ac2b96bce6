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
    assert rows[0] == "| `gpu-49` | failed |  | 388 | kueue_import: 10 skipped, 2 failed, 388 imported (plan) |"
    assert "- `LocalQueue ml/gpu does not exist.`<br>on `gpu-49`, 2 times, first at `ml/lost-0`" in summary
    assert "- `Preemption is on.`<br>on `gpu-00`, `gpu-01`, `gpu-02` and 47 more" in summary
    assert summary.count("**over**") == 1
    assert "Changes to objects (19,498)" in summary
    assert "`Pod team-0/trainer-0-0` would be imported" in summary


def test_it_fits_a_comment_whatever_the_fleet_and_says_what_is_missing():
    def cluster(number):
        text = f"{number}" + "\N{SNOWMAN}" * 2000
        objects = [("Pod", "ml", text, "imported"), ("Pod", "ml", "other", "failed", text)]
        report = sample.report(objects, quota=[sample.quota("0", "2", "1", text)], warnings=[text])
        return ClusterView(text, Status.FAILED, reports={"kueue_import": report})

    summary = render_summary(sample.overview(*map(cluster, range(500))))
    assert len(summary.encode()) < GITHUB_LIMIT - 5000
    assert summary.count("more; `index.html` has them all") == 5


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
