"""`sparseda predict` matches features by name, in either layout."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import sample

from sparseda import PAM, save_model
from sparseda.cli import main

X, Y = sample(counts=(9, 10, 11), p=8)
FRAME = pd.DataFrame(X, index=[f"s{i}" for i in range(len(X))]).add_prefix("g")
REPEATED = FRAME.set_axis(["g0", "g1", "g0", *FRAME.columns[3:]], axis=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predict(new, *flags, trained_on=FRAME):
    model = PAM(lam=1.2).fit(trained_on, Y)
    assert model.get_support()[[0, 2, 7]].tolist() == [True, True, False]
    save_model(model, "model")
    new.to_csv("new.csv")
    return CliRunner().invoke(main, ["predict", "model", "new.csv", *flags], catch_exceptions=False)


def assert_right(text, rows=slice(None)):
    got, model = pd.read_csv(io.StringIO(text)), PAM(lam=1.2).fit(X, Y)
    np.testing.assert_allclose(got[["p(0)", "p(1)", "p(2)"]], model.predict_proba(X[rows]), rtol=1e-12)
    assert got.predicted.tolist() == model.predict(X[rows]).tolist()
    assert got["sample"].tolist() == FRAME.index[rows].tolist()


NEW = {
    "same": FRAME,
    "reordered": FRAME.iloc[:, ::-1],
    "extra": FRAME.assign(other=np.nan, note="a, b", label=None),
    "unused one missing": FRAME.drop(columns="g7"),
    "upper case": FRAME.rename(columns=str.upper),
}


@pytest.mark.parametrize("form", NEW)
@pytest.mark.parametrize("rows", [slice(None), slice(1)], ids=["all", "one"])
def test_columns_are_matched_by_name(form, rows):
    assert_right(predict(NEW[form][rows]).stdout, rows)
    assert_right(predict(NEW[form][rows].T).stdout, rows)


def test_missing_columns_are_listed():
    result = predict(FRAME.drop(columns=["g0", "g2"]))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "'g0', 'g2'" in result.stderr
    assert "'g0'" in predict(FRAME.add_prefix("other")).stderr


def test_repeated_names():
    assert_right(predict(REPEATED.assign(extra=1), trained_on=REPEATED).stdout)
    for new, old in ((REPEATED.iloc[:, ::-1], REPEATED), (FRAME.iloc[:, [0, *range(8)]], FRAME)):
        assert "more than one feature is called 'g0'" in predict(new, trained_on=old).stderr


def test_a_name_in_another_case_is_not_taken_from_another_feature():
    cased = FRAME.rename(columns={"g7": "G0"})
    assert_right(predict(cased.iloc[:, ::-1], trained_on=cased).stdout)
    assert "needed: 'g0'" in predict(cased.drop(columns="g0"), trained_on=cased).stderr


def test_a_model_without_names_goes_by_position():
    result = predict(FRAME, trained_on=X)
    assert_right(result.stdout)
    assert "by position" in result.stderr
    assert "7 features and the model 8" in predict(FRAME.iloc[:, 1:], trained_on=X).stderr


def test_known_labels_and_an_output_file(tmp_path):
    result = predict(FRAME.assign(truth=Y), "--label", "truth", "--out", "out.csv")
    assert_right((tmp_path / "out.csv").read_text())
    wrong = (PAM(lam=1.2).fit(X, Y).predict(X) != Y).sum()
    assert (result.stdout, f"({wrong} of 30)" in result.stderr) == ("", True)


def test_sample_names_cannot_run_in_a_spreadsheet():
    lines = predict(FRAME[:3].set_axis(["=1+1", "-2", "-a"])).stdout.splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == ["'=1+1", "-2", "'-a"]


@pytest.mark.parametrize("name", ["model", "new.csv"])
def test_inputs_are_not_overwritten(name):
    assert "is an input" in predict(FRAME, "--out", name).stderr


def test_arguments_the_wrong_way_round():
    predict(FRAME)
    assert "not a sparseda model" in CliRunner().invoke(main, ["predict", "new.csv", "model"]).stderr


@pytest.mark.parametrize(
    ("trained", "given"), [([0.0, 1.0], [0, 1]), ([False, True], ["FALSE", "TRUE"]), (["a", "b"], ["A", "B"])]
)
def test_labels_match_the_classes_however_they_are_spelt(trained, given):
    codes, command = (Y > 0).astype(int), ["predict", "model", "new.csv", "--label", "status"]
    save_model(model := PAM(lam=1.2).fit(FRAME, np.array(trained)[codes]), "model")
    FRAME.assign(status=np.array(given)[codes]).to_csv("new.csv")
    wrong = (model.predict(FRAME) != np.array(trained)[codes]).sum()
    assert f"({wrong} of 30)" in CliRunner().invoke(main, command).stderr
    FRAME.assign(status="other").to_csv("new.csv")
    assert "none of the labels ('other') is a class" in CliRunner().invoke(main, command).stderr


@pytest.mark.parametrize("params", [{"n_features": 3}, {"lam": 1e9}], ids=["three", "empty"])
def test_memory_does_not_grow_with_the_features_that_the_model_ignores(params):
    wide = pd.DataFrame(np.random.default_rng(0).standard_normal((len(Y), 20_000))).add_prefix("g")
    save_model(model := PAM(**params).fit(wide, Y), "model")
    pd.concat([wide.iloc[:, [*model.ranking(), 0]]] * 100).to_csv("new.csv", index=False)
    tracemalloc.start()
    result = CliRunner().invoke(main, ["predict", "model", "new.csv"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pd.read_csv(io.StringIO(result.stdout))["predicted"].tolist() == model.predict(wide).tolist() * 100
    assert peak < 100 * wide.to_numpy().nbytes / 5
