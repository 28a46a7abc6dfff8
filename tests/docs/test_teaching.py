"""The generated parts of the manual are current, and the figures can be redrawn."""

import re
import runpy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from samples import sample

from sparseda import reference
from sparseda.core.formulations import FORMULATIONS

DOCS = Path(__file__).parents[2] / "docs"


def test_excerpts_and_table_are_current():
    pages = runpy.run_path(str(DOCS / "refresh.py"))["refreshed"]()
    stale = [page.name for page, text in pages.items() if page.read_text(encoding="utf-8") != text]
    assert len(pages) == len(FORMULATIONS) + 4
    assert not stale, "run: python docs/refresh.py"


def test_a_table_that_is_about_all_formulations_leaves_none_out():
    text = "\n\n".join(page.read_text(encoding="utf-8") for page in DOCS.rglob("*.md"))
    tables = re.findall(r"(?m)^<!-- all formulations -->\n((?:\|.*\n)+)", text)
    assert len(tables) == 2
    for table in tables:
        first_cells = " ".join(line.split("|")[1] for line in table.lower().splitlines())
        assert set(FORMULATIONS) <= set(re.findall(r"\w+", first_cells))


def test_markdown_does_not_take_subscripts_for_emphasis():
    for page in DOCS.rglob("*.md"):
        for token in MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8")):
            assert not any("_" in child.markup for child in token.children or []), (page.name, token.content)


@pytest.mark.parametrize("name", ["dsda", "fsda", "sos", "msda", "road"])
def test_the_five_optimality_conditions_have_the_one_form(name):
    """The table of a and b in side-by-side.md."""
    X, y = sample(p=20)
    module, n, pp = getattr(reference, name), len(y), y.mean() * (1 - y.mean())
    lam = 0.1 * module.lambda_max(X, y)
    beta = module.solve(X, y, lam).coef.ravel()
    means = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
    W, delta, m = X - means[y], means[1] - means[0], n - 2
    a, b = {
        "msda": (1, lam),
        "dsda": (n * (1 - pp * delta @ beta) / m, lam / (2 * m)),
        "fsda": (n * (2 * np.mean((W @ beta) ** 2) + lam * abs(beta).sum()) / (2 * m), n * lam / (2 * m)),
        "sos": (n * (pp**0.5 - pp * delta @ beta) / m, lam / (2 * m)),
        "road": (10 * (1 - delta @ beta / 2) / 2, lam),
    }[name]
    np.testing.assert_allclose(reference.msda.solve(X, y, b / a).coef[0], beta / a, rtol=0, atol=1e-8)


@pytest.mark.slow
def test_figures_can_be_redrawn(tmp_path):
    script = runpy.run_path(str(DOCS / "figures" / "draw.py"))
    for name in script["FIGURES"]:
        script["draw"](name, tmp_path / f"{name}.svg")
        assert ElementTree.parse(tmp_path / f"{name}.svg").getroot().tag.endswith("svg")
        assert (DOCS / "figures" / f"{name}.svg").is_file()
