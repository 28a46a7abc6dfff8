"""report.html in a real browser."""

import csv
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from samples import sample

from sparseda import PAM, __version__, assess, plots
from sparseda.cli import main

NASTY = [
    "<b>",
    "=1+1",
    "$x$",
    '"><img src=x onerror=alert(1)>',
    "{{ 7*7 }}",
    "</table><script>alert(1)</script>",
]


def report(tmp_path, page, frame, *flags):
    frame.to_csv(data := tmp_path / "<i>.csv", index=False)
    words = ["fit", str(data), "--label", "status", "--folds", "3", "--report", str(tmp_path / "r"), *flags]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    page.goto((tmp_path / "r/report.html").as_uri())
    return words


def cells(page, name):
    rows = page.locator(f"#{name}-table tr").all()
    return [row.locator("th, td").all_text_contents() for row in rows]


@pytest.mark.slow
def test_names_stay_text(tmp_path, page):
    X, y = sample((12, 12, 12), 6)
    frame = pd.DataFrame(X + 3 * np.eye(6)[y] + 3 * np.eye(6)[y + 3], columns=NASTY)
    frame = frame.assign(status=np.array(NASTY)[y], **{"<u>": np.array(NASTY[3:5])[np.arange(36) % 2]})
    words = report(
        tmp_path,
        page,
        frame,
        "--adjust",
        "<u>",
        "--method",
        "pam",
        "--lam",
        "0.1",
        "--repeats",
        "2",
        "--seed",
        "7",
    )
    assert sorted(row[1] for row in cells(page, "features")[1:]) == sorted(NASTY)
    assert cells(page, "confusion")[0][1:-1] == sorted(NASTY[:3])
    assert page.locator("h1").inner_text() == page.title() == "PAM on <i>.csv"
    assert shlex.split(page.locator("#command").text_content()) == ["sparseda", *words]
    assert page.locator("script, u, i, td b, th b, dd b, img:not([src^='data:image/png'])").count() == 0
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 5
    paragraph = page.locator("#paragraph").inner_text()
    for fact in ("adjusted for <u> by", "2 repeats of stratified 5-fold", "The seed was 7", __version__):
        assert fact in paragraph
    with open(tmp_path / "r/features.csv", newline="", encoding="utf-8") as file:
        assert "'=1+1" in [row[1] for row in csv.reader(file)]


@pytest.mark.slow
def test_the_page_has_the_studys_figures_and_fits_a_phone(tmp_path, page):
    X, y = sample((8,) * 14, 60)
    X[:, :56] += 2 * np.repeat(np.eye(14), 4, axis=1)[y]
    frame = pd.DataFrame(X).add_prefix("g").assign(status=[f"a long tumour type {k:02}" for k in y])
    report(tmp_path, page, frame, "--repeats", "2", "--method", "pam", "--method", "alp")
    found = assess(PAM(cv=3), X, y, repeats=2)
    assert "{:.1%} (95% interval {:.1%} to {:.1%})".format(found.error, *found.interval) in page.inner_text(
        "#summary"
    )
    counts = np.array([row[1:-1] for row in cells(page, "confusion")[1:]], float)
    assert np.array_equal(counts, found.confusion)
    header, *rows = cells(page, "features")
    for row in (dict(zip(header, row, strict=True)) for row in rows[:20]):
        assert row["frequency"] == f"{found.frequency[int(row['position']) - 1]:.1%}"
    assert "PAM and ALP cannot be told apart" in page.inner_text("#comparison")
    assert "optimal" in page.inner_text("#certificate ~ pre")
    assert "exactly that minimiser's" in page.inner_text("#proof")
    assert "false discovery rate" in page.inner_text("#fdr")
    assert "Shuffled labels reach a frequency of" in page.inner_text("#shuffled")
    assert "left them out" in page.inner_text("#samples-figure")
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.slow
def test_without_outer_folds_the_page_says_that_its_samples_are_not_held_out(tmp_path, page):
    X, y = sample(p=6)
    report(
        tmp_path,
        page,
        pd.DataFrame(X).add_prefix("g").assign(status=y),
        "--outer-folds",
        "0",
        "--method",
        "pam",
        "--lam",
        "99",
    )
    assert "no estimate of its error" in page.inner_text("#summary")
    assert "not held-out" in page.inner_text("#samples-figure")


def test_fourteen_classes_are_told_apart_in_every_plot():
    X, y = sample((4,) * 14, 8)
    names = np.array([f"$tumour$ type {k:02}" for k in range(14)])
    model, found = PAM(lam=0.5).fit(X, names[y]), assess(PAM(lam=0.5), X, names[y], cv=2, repeats=1)
    lines = plots.roc(found, Figure().subplots()).lines[1:]
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 14
    ax = plots.held_out_samples(found, Figure().subplots())
    assert [text.get_text() for text in ax.texts] == [str(k + 1) for k in range(14)]
    for ax in (
        plots.centroids(model, Figure().subplots()),
        plots.heatmap(model, X, names[y], Figure().subplots()),
    ):
        ticks = [
            (tick.get_text(), tick.get_rotation(), tick.get_parse_math()) for tick in ax.get_xticklabels()
        ]
        assert ticks == [(name, 45, False) for name in names]
    for k, dots in enumerate(plots.probabilities(found, Figure().subplots()).collections):
        assert np.array_equal(dots.get_offsets()[:, 0], found.proba[0, y == k, k])
