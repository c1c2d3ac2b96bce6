"""index.html in a real browser."""

import pytest
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.overview import ClusterView
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.page import render_page
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.state import Status

from tests.integration.fleet.browser import Browser, find_browser
from tests.unit.fleet import sample

pytestmark = [
    pytest.mark.skipif(not find_browser(), reason="no Chromium on PATH or in CHROMIUM_BIN"),
    pytest.mark.xdist_group("browser"),
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def show(browser, tmp_path):
    """Whatever the test does, the page must raise no error and load nothing."""
    path = tmp_path / "index.html"

    def open_page(overview):
        path.write_text(render_page(overview), encoding="utf-8")
        browser.open(path)
        return browser

    yield open_page
    assert browser.seen("Runtime.exceptionThrown") == browser.seen("Log.entryAdded") == []
    assert {event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")} == {path.as_uri()}


def count(page, section):
    return page.texts(f"#{section} .count")[0]


def test_a_large_fleet_at_a_glance(show):
    page = show(sample.large_fleet())
    assert page.texts("#statuses .badge") == ["1 failed", "49 planned"]
    assert page.texts("#gist dd") == [
        "nothing",
        "would import 19,498, 500 skipped, 2 failed",
        "1 error, 1 quota overrun, 1 warning",
    ]
    assert (count(page, "skipped"), count(page, "quota"), count(page, "clusters")) == ("1", "6 of 100", "12 of 50")
    page.click("#clusters .more")
    assert page.texts(".cluster b") == ["gpu-49", *(f"gpu-{n:02}" for n in range(49))]
    assert page.texts("#errors li") == ["LocalQueue ml/gpu does not exist.Pod ml/lost-0, Pod ml/lost-1, on gpu-49"]
    assert count(page, "warnings") == "1"
    assert count(page, "objects") == "100 of 20,000"
    assert page.texts("#objects .badge")[:3] == ["failed", "failed", "would be imported"]
    page.click("#objects .more")
    assert len(page.texts("#objects tbody tr")) == 200


def test_on_a_phone_nothing_is_out_of_sight(show, browser):
    browser.send("Emulation.setDeviceMetricsOverride", width=390, height=800, deviceScaleFactor=1, mobile=False)
    try:
        page = show(sample.large_fleet())
        too_wide = "[...document.querySelectorAll('html, .scroll')].filter((n) => n.scrollWidth > n.clientWidth).length"
        assert page.evaluate(too_wide) == 0
        page = show(sample.overview(sample.adoption()))
        assert page.evaluate(too_wide) == 0
        labels = "[...document.querySelectorAll('td.number')].map((n) => getComputedStyle(n, '::before').content)"
        assert " ".join(label.strip('" ') for label in page.evaluate(labels)) == (
            "allocatable queued outside old new before after nominal"
        )
    finally:
        browser.send("Emulation.clearDeviceMetricsOverride")


def test_the_filters_search_every_object_and_combine(show):
    page = show(sample.large_fleet())
    page.type("#search", "TRAINER-48-389")
    assert page.texts("#objects td") == [
        "gpu-48",
        "kueue_import",
        "Pod",
        "team-5/trainer-48-389",
        "would be imported",
        "",
    ]
    page.type("#search", "suspended nightly-3")
    assert count(page, "objects") == "50"
    page.choose("#kind", "Pod")
    assert count(page, "objects") == "0"
    page.type("#search", " ")
    page.choose("#outcome", "failed")
    assert count(page, "objects") == "2"


def test_a_click_narrows_the_page_to_one_cluster_and_back(show):
    page = show(sample.large_fleet())
    page.click(".cluster[value=gpu-07]")
    assert (count(page, "objects"), count(page, "quota")) == ("100 of 400", "1 of 2")
    assert page.box("#errors")["height"] == 0
    page.click(".cluster[value=gpu-07]")
    assert count(page, "objects") == "100 of 20,000"
    assert page.box("#errors")["height"] > 0


def test_quota_bars_are_to_scale_with_overruns_first(show):
    rows = [sample.quota("256Gi", "512Gi", "1Ti"), sample.quota("2", "10", "8"), sample.quota("0", "0", "0")]
    page = show(
        sample.overview(ClusterView("eu", Status.CHANGED, reports={"kueue_import": sample.report([], quota=rows)}))
    )

    def shares(row):
        bar, before, after, nominal = (
            page.box(f"#quota tr:nth-child({row}) {part}") for part in (".bar", ".before", ".after", ".nominal")
        )
        return [length / bar["width"] for length in (before["width"], after["width"], nominal["x"] - bar["x"])]

    assert shares(1) == pytest.approx([0.2, 1, 0.8], abs=0.01)
    assert shares(2) == pytest.approx([0.25, 0.5, 1], abs=0.01)
    assert page.texts("#quota td.over") == ["10"]


def test_text_from_a_cluster_stays_text(show):
    page = show(sample.fleet_of_markup())
    assert page.evaluate("[document.title, document.images.length, document.scripts.length]") == ["Plan", 0, 2]
    assert page.texts(".cluster b") == [sample.MARKUP]
    for selector in ("#errors li", "#warnings li", "#quota td:nth-child(2)", "#objects td:nth-child(4)"):
        texts = page.texts(selector)
        assert texts
        assert all(sample.MARKUP in text for text in texts)
    page.click(".cluster")
    assert count(page, "objects") == "2"
