"""Every relative link in the Markdown files leads to a file, and every anchor to a heading."""

import re

import pytest

from sandbox.commands import ROOT

FOLDERS = ("docs", "examples", "roles")
PAGES = sorted([ROOT / "README.md", *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))])


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")([^)"\s]+)', prose_of(page)):
        if "://" in link:
            continue
        path, _sign, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_of_a_page_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_and_a_missing_heading_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Kueue's webhook\n\n[a](#kueues-webhook) [b](page.md#gone) [c](gone.md) [d](https://k8s.io)\n")
    assert broken_links(page) == ["page.md#gone", "gone.md"]
