"""What someone who has only report.html, on a screen or on paper, can find out."""

import numpy as np
import pandas as pd
import pytest
from commands import rows, run
from samples import sample

from sparseda import PAM, assess
from sparseda.plots import fonts

pytestmark = pytest.mark.slow

QUICK = "--label status --folds 3 --shuffles 0 --report r"
PRINTED_WIDTH = 680  # A4 within the page's margins, in CSS pixels

# Each cell that is on show in a table, as its row's name, its column's header and its text.
VISIBLE_CELLS = """(block) => [...block.querySelectorAll("tbody tr")]
    .filter((row) => row.checkVisibility())
    .flatMap((row) => [...row.cells].map((cell) => [
        row.querySelector("th").textContent,
        row.closest("table").rows[0].cells[cell.cellIndex].textContent,
        cell.textContent,
    ]))"""
CUT_CELLS = """() => [...document.querySelectorAll("th, td")]
    .filter((cell) => cell.getBoundingClientRect().right > innerWidth || cell.scrollWidth > cell.clientWidth)
    .map((cell) => cell.textContent)"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def report(page, tmp_path):
    def fit_and_open(frame, flags):
        frame.to_csv("data.csv", index=False)
        result = run(f"fit data.csv {QUICK} {flags}")
        page.goto((tmp_path / "r/report.html").as_uri())
        return result

    return fit_and_open


@pytest.fixture(scope="module")
def wide_report(tmp_path_factory):
    """A report of 30 long class names, and of 250 selected genes with 12 annotations each."""
    folder = tmp_path_factory.mktemp("wide")
    X, y = sample((4,) * 30, 250)
    samples = [f"s{i}" for i in range(len(y))]
    genes = pd.DataFrame(X.T, pd.Index([f"ENSG{j:011}" for j in range(250)], name="gene"), samples)
    for k in range(12):
        genes.insert(k, f"about {k}", [f"{'WORD' * k} of gene {j}{' and more' * k}" for j in range(250)])
    genes.to_csv(folder / "genes.csv")
    classes = [f"invasive ductal carcinoma of the breast, grade {k:02}" for k in y]
    pd.DataFrame({"sample": samples, "status": classes}).to_csv(folder / "sheet.csv", index=False)
    files = [str(folder / "genes.csv"), "--labels", str(folder / "sheet.csv"), "--report", str(folder / "r")]
    flags = "--label status --rows features --method pam --lam 0 --folds 2 --outer-folds 2 --repeats 3"
    run(["fit", *files, *flags.split(), "--shuffles", "0"])
    return folder / "r"


def table(page, name):
    script = "(table) => [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent))"
    header, *body = page.locator(f"#{name}-table").evaluate(script)
    return [dict(zip(header, row, strict=True)) for row in body]


def frame_of(X, y):
    return pd.DataFrame(X).add_prefix("g").assign(status=y)


def test_every_misclassified_sample_is_named_and_each_class_has_an_interval(page, report):
    X, y = sample((20, 20, 20), 10)
    X[:, :3] += 1.5 * np.eye(3)[y]
    swapped = np.flatnonzero(y == 0)[0]
    X[swapped] = 2 * X[y == 2].mean(axis=0) - X.mean(axis=0)
    names = np.array([f"s{i}" for i in range(60)], dtype=object)
    names[swapped] = "=<b>swapped"
    report(frame_of(X, y).assign(sample=names), "--method pam --repeats 4")
    found = assess(PAM(cv=3), X, y, repeats=4)
    times = (found.proba.argmax(axis=2) != y).sum(axis=0)
    assert {0, 4} < set(times)

    listed = table(page, "misclassified")
    expected = {name: str(count) for name, count in zip(names, times, strict=True) if count}
    assert {row["sample"]: row["times out of 4"] for row in listed} == expected
    assert list(listed[0].values())[:4] == ["=<b>swapped", "4", "0", "2"]
    assert all(row["taken for"] != row["label"] for row in listed)
    assert rows("r/misclassified.csv")[1][:5] == ["'=<b>swapped", "4", "4", "0", "2"]

    held_out = pd.read_csv("r/held_out.csv")
    assert held_out.columns[:6].tolist() == ["sample", "label", "predicted", "p(0)", "p(1)", "p(2)"]
    np.testing.assert_allclose(held_out.iloc[:, 3:6], found.proba[0], atol=1e-9)
    np.testing.assert_allclose(held_out.filter(like="mean p("), found.proba.mean(axis=0), atol=1e-9)
    assert held_out["times misclassified"].tolist() == times.tolist()

    shares = np.column_stack([found.sensitivity, found.sensitivity_intervals])
    assert [list(row.values()) for row in table(page, "sensitivity")] == [
        [str(k), "20", *(f"{share:.1%}" for share in shares[k])] for k in range(3)
    ]
    assert table(page, "performance")[0]["median features"] == str(round(np.median(found.sizes)))
    assert "median over the 20 fits" in page.inner_text("#performance-key")
    assert rows("r/performance.csv")[0][-1] == "features"


def test_a_test_set_that_lacks_a_class_and_has_no_error(page, tmp_path):
    X, y = sample((12, 12, 12), 5)
    np.savez("data.npz", X=X + 20 * np.eye(5)[y], y=y, is_test=(np.arange(36) % 3 == 0) & (y > 0))
    run("fit data.npz --method pam --lam 1 --folds 3 --outer-folds 0 --report r")
    page.goto((tmp_path / "r/report.html").as_uri())
    assert "misclassified none" in page.inner_text("#misclassified-count")
    assert len(rows("r/misclassified.csv")) == 1
    assert [row["class"] for row in table(page, "sensitivity")] == ["1", "2"]
    assert "median" not in page.inner_text("body")


def test_when_a_rival_wins_the_page_says_whose_it_is(page, report):
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    shared = 9 * rng.standard_normal(200)  # Only a method that sees correlation can cancel it.
    X = np.column_stack([shared + y, shared]) + rng.standard_normal((200, 2)) / 9
    frame = frame_of(X, y).assign(flat=1.0, spare=shared)
    report(frame, "--method pam --method dsda --ridge 0.001 --repeats 1 --drop spare")
    assert page.inner_text("#summary").startswith("This page describes PAM")
    assert "DSDA did better than PAM" in page.inner_text("#beaten")
    assert "PAM did worse than DSDA" in page.inner_text("#comparison")
    assert "any model saved, is of PAM" in page.inner_text("#comparison")
    assert [row["method"] for row in table(page, "performance")] == ["PAM (this\xa0page)", "DSDA"]
    paragraph = page.inner_text("#paragraph")
    for fact in ("PAM was compared with DSDA (", "with ridge 0.001", "request (spare)", "missing (flat)."):
        assert fact in paragraph

    report(frame, "--method dsda --method pam --repeats 1")
    assert page.locator("#beaten").count() == 0
    assert "any model saved, is of DSDA" in page.inner_text("#comparison")


def test_every_note_in_the_terminal_is_on_the_page(page, report):
    X, y = sample(p=6)
    frame = frame_of(X, y).assign(plate=np.arange(40) % 2, age=40.5 + 9 * y + X[:, 5])
    said = report(frame, "--adjust age --scoring roc_auc --priors 1,1e-300 --outer-folds 0").stderr
    notes = [line.removeprefix("Note: ") for line in said.splitlines() if line.startswith("Note: ")]
    assert any("every sample in the class" in note for note in notes)
    assert [note for note in notes if note.lower() not in page.inner_text("body").lower()] == []
    assert "Taken for batches: 'plate'" in said
    assert "taken for batches: plate" in page.inner_text("#left-out")


def test_without_a_font_the_page_gives_the_key_to_the_pictures_numbers(page, report, monkeypatch):
    monkeypatch.setattr(fonts, "_other_fonts", lambda lacking: fonts.Fonts((), lacking))
    X, y = sample(p=6)
    report(frame_of(X, np.array(["正常", "肿瘤"])[y]), "--method pam --lam 1 --repeats 1")
    assert "goes by its number" in page.inner_text("#no-font")
    assert page.inner_text("#classes").splitlines() == ["1: 正常 (14)", "2: 肿瘤 (26)"]


def test_the_page_holds_every_selected_gene(page, wide_report):
    page.goto((wide_report / "report.html").as_uri())
    genes = [row[1] for row in rows(wide_report / "features.csv")[1:]]
    assert len(genes) == 250
    assert [row["feature"] for row in table(page, "features")] == genes


def test_print_loses_no_cell(page, wide_report):
    def visible_cells():
        return [set(map(tuple, block.evaluate(VISIBLE_CELLS))) for block in page.locator(".table").all()]

    page.goto((wide_report / "report.html").as_uri())
    on_screen = visible_cells()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 1000})
    assert visible_cells() == on_screen
    assert page.evaluate(CUT_CELLS) == []
    assert page.locator("#features-block table:visible").count() > 1


@pytest.mark.parametrize("name", ["features", "confusion"])
def test_on_a_phone_names_stay_in_view_and_a_cut_table_says_so(page, wide_report, name):
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto((wide_report / "report.html").as_uri())
    block = page.locator(f"#{name}-block")
    block.locator(".more-columns").wait_for(state="visible")
    block.locator(".more-rows").wait_for(state="visible")
    assert not page.locator("#performance-block .more-rows").is_visible()
    block.locator(".scroll").evaluate("(box) => box.scrollTo(box.scrollWidth, 0)")
    row_name = block.locator("tbody th").first.bounding_box()
    assert 0 <= row_name["x"] < row_name["x"] + row_name["width"] < 200
