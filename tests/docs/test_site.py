"""The built site works from its files, with no network."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

import pytest


@pytest.fixture(scope="module")
def site(missing):
    folder = os.environ.get("SPARSEDA_SITE") or missing("SPARSEDA_SITE is not set; see docs/contributing.md")
    return Path(folder).resolve()


@pytest.fixture
def tab(browser):
    """An offline tab as wide as a phone. The test fails if it logs an error or a request fails."""
    faults = []
    with browser.new_context(offline=True, viewport={"width": 390, "height": 800}) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("requestfailed", lambda request: faults.append(request.url))
        yield tab
    assert not faults


def test_every_file_that_a_page_names_is_there_and_all_latex_is_rendered(site):
    pages = [page for page in site.rglob("*.html") if page.parent.name not in ("explorer", "_static")]
    assert len(pages) > 30
    for page in pages:
        html = page.read_text(encoding="utf-8")
        for link in re.findall(r'(?:href|src)="([^"#?:]+)["#?]', html):
            assert (page.parent / unquote(link)).is_file(), (page.name, link)
        assert not re.search(r'<(script|link|img)\b[^>]*="(https?:)?//', html), page.name
        assert not re.findall(r"<m[iot]\w*[^>]*>(\\\w+)", html), page.name


def test_the_first_page_leads_to_the_explorer(site, tab):
    tab.goto((site / "index.html").as_uri())
    tab.get_by_text("drag λ in the explorer").click()
    tab.wait_for_selector("input[type=range]")
    assert "FSDA" in tab.inner_text("body")


@pytest.mark.parametrize(
    ("page", "part"),
    [
        ("sparseda/pages/ahp", ".equation math"),
        ("sparseda/lessons/5-centroids", ".output img"),
        ("docs/side-by-side", "td sub"),
        ("api/sparseda.fast.dsda", "[id='sparseda.fast.dsda.path']"),
    ],
)
def test_a_page_has_its_generated_part_and_fits_a_phone(page, part, site, tab):
    tab.goto((site / f"{page}.html").as_uri())
    assert tab.locator(part).first.is_visible()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_no_equation_has_a_scrollbar_on_a_laptop(site, tab):
    tab.set_viewport_size({"width": 1280, "height": 720})
    scrolls = """(all) => all.filter((each) => each.scrollWidth > each.clientWidth
        || (each.scrollHeight > each.clientHeight && getComputedStyle(each).overflowY != "hidden")).length"""
    for page in (site / "sparseda" / "pages").glob("*.html"):
        tab.goto(page.as_uri())
        assert tab.eval_on_selector_all(".equation", scrolls) == 0, page.name


def test_search_finds_prose_and_docstrings(site, tab):
    for words, title in (
        ("Cauchy", "Solutions to lesson 6"),
        ("held_out_proba", "sparseda.classifiers"),
        ("DSDA.fit", "sparseda.DSDA.fit"),
    ):
        tab.goto(f"{(site / 'search.html').as_uri()}?q={words}")
        tab.locator("#search-results a", has_text=title).first.wait_for()
