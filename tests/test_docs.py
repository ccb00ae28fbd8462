import re

import pytest

from tests.company import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_in_the_docs_lead_somewhere(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists() and (not anchor or anchor in anchors(file)), f"{target}#{anchor}"
    paths = re.findall(r"(?<![\w/.])(?:bot|ingest|knowledge|tests|bench)/[\w/.]*[\w/]", text)
    assert [each for each in paths if not (ROOT / each).exists()] == []
