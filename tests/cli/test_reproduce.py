"""The full run on the prostate data is a slow block of docs/side-by-side.md."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import sample

from sparseda import fast, io, reference
from sparseda.cli import main
from sparseda.validation.theorems import reproduction


@pytest.fixture
def reproduce(tmp_path, monkeypatch):
    monkeypatch.setattr(reproduction, "N_MARKERS", 3)

    def run(X, y, *args, names=None):
        pd.DataFrame(X, columns=names or [f"g{j}" for j in range(X.shape[1])]).assign(kind=y).to_csv(
            tmp_path / "data.csv", index=False
        )
        arguments = [
            str(tmp_path / "data.csv"),
            "--label",
            "kind",
            "--out",
            str(tmp_path / "a" / "out"),
            *args,
        ]
        return CliRunner().invoke(
            main, ["reproduce", *arguments], env={"COLUMNS": "150"}, catch_exceptions=False
        )

    return run


def failed(result):
    return [
        line.split("  differ")[0].split(" = ")[0].strip()
        for line in result.output.splitlines()
        if "FAILED" in line
    ]


def test_own_data_with_awkward_columns_and_names(reproduce, tmp_path):
    X, y = sample(p=6)
    X = np.column_stack([X, -3 * X, np.full(len(y), 0.1)])
    result = reproduce(X, y, names=[rf"_$\nope{j}$ <b>" for j in range(13)])
    assert result.exit_code == 0, result.output
    assert result.output.count(" ok") == 11
    assert "β is not unique" in result.output
    assert sorted(path.name for path in (tmp_path / "a" / "out").iterdir()) == ["figure1.svg", "figure2.svg"]
    assert r"_$\nope" in (tmp_path / "a" / "out" / "figure1.svg").read_text(encoding="utf-8")


def test_one_feature_as_png(reproduce, tmp_path):
    assert reproduce(*sample(p=1), "--format", "png").exit_code == 0
    assert (tmp_path / "a" / "out" / "figure2.png").read_bytes().startswith(b"\x89PNG")


def test_the_data_are_not_overwritten(reproduce, tmp_path):
    (tmp_path / "a" / "out").mkdir(parents=True)
    (tmp_path / "a" / "out" / "figure2.svg").symlink_to(tmp_path / "data.csv")
    result = reproduce(*sample(p=2))
    assert (result.exit_code, "is an input" in result.output) == (2, True)
    assert (tmp_path / "data.csv").read_text(encoding="utf-8").startswith("g0,g1,kind")


def test_each_fault_fails_its_own_check(reproduce, monkeypatch):
    solve, path, top = reference.fsda.solve, fast.sos.path, reference.alp.lambda_max
    monkeypatch.setattr(reference.fsda, "solve", lambda *a: replace(s := solve(*a), coef=s.coef * (1 + 1e-7)))
    monkeypatch.setattr(fast.sos, "path", lambda X, y, lams: path(X, y, lams * (1 + 1e-6)))
    monkeypatch.setattr(reference.alp, "lambda_max", lambda X, y: top(X, y) * (1 + 1e-5))
    monkeypatch.setattr(reference.pam, "lambda_max", lambda X, y: fast.pam.lambda_max(X, y) * (1 - 1e-5))
    result = reproduce(*sample())
    assert result.exit_code == 1
    assert failed(result) == [
        "Theorem 1: DSDA",
        "FSDA: reference",
        "SOS: reference",
        "PAM: λ_max",
        "ALP: λ_max",
    ]


@pytest.mark.parametrize("name", ["fsda", "sos"])
def test_a_theorem_that_is_slightly_off_fails_at_the_knots(name, monkeypatch):
    X, y = sample(p=6)
    right = reproduction._theorem

    def slightly_off(*arguments):
        image = right(name).image(*arguments)
        return image._replace(lam=image.lam * (1 + 1e-6))

    wrong = SimpleNamespace(title="Wrong", image=slightly_off)
    monkeypatch.setattr(reproduction, "_theorem", lambda asked: wrong if asked == name else right(asked))
    checks = list(reproduction.check_theorems_at_knots(X, y, lambda *_: None))
    assert [check.ok for check in checks] == [name != "fsda", name != "sos"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (sample((5, 6, 7), p=4), "for two classes, but these data have 3"),
        ((np.array([[1.0], [2], [2], [1]]), [0, 0, 1, 1]), "the same mean"),
    ],
)
def test_unusable_data_are_named_and_nothing_is_written(data, cause, reproduce, tmp_path):
    result = reproduce(*data)
    assert result.exit_code == 2
    assert cause in result.output
    assert not (tmp_path / "a").exists()


def test_srbct_check_passes_and_can_fail(named_sets):
    srbct = io.load("srbct")
    assert reproduction.check_srbct(srbct)[1:] == ("43 genes, 0 of 20 test errors", True)
    assert not reproduction.check_srbct(replace(srbct, X=np.exp(srbct.X))).ok
