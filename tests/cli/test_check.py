"""`sparseda check` on answers as people save them."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from commands import run
from samples import sample

from sparseda import fast
from sparseda.cli import main

GENES = [f"[b]G{j}" for j in range(12)]


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, X, y, lam, answer, *flags):
        pd.DataFrame(X, columns=GENES).assign(kind=np.array(list("abcd"))[y]).to_csv("data.csv", index=False)
        words = ["check", name, "data.csv", answer, "--label", "kind", "--lam", repr(lam), *flags]
        return CliRunner().invoke(main, words, catch_exceptions=False)

    return run


SAVERS = {
    "column.csv": lambda path, coef: np.savetxt(path, coef.T, delimiter=","),
    "row.csv": lambda path, coef: np.savetxt(path, coef, delimiter=","),
    "r.csv": lambda path, coef: pd.DataFrame(coef.T, range(1, 13)).add_prefix("V").to_csv(path, quoting=1),
    "shuffled.csv": lambda path, coef: pd.DataFrame(coef.T, GENES).add_prefix("V")[::-1].to_csv(path),
    "list.csv": lambda path, coef: (
        pd.DataFrame(coef.T, GENES).add_prefix("V")[coef.any(axis=0)].to_csv(path, index_label="gene")
    ),
    "array.npy": lambda path, coef: np.save(path, coef.T),
    "parts.npz": lambda path, coef: np.savez(path, coef=coef),
}


@pytest.mark.parametrize("file", SAVERS)
@pytest.mark.parametrize(("name", "counts"), [("dsda", (9, 14)), ("sos", (9, 14)), ("pam", (9, 14, 7))])
def test_every_layout_passes(check, name, counts, file):
    X, y = sample(counts, p=12)
    lam = 0.4 * getattr(fast, name).lambda_max(X, y)
    SAVERS[file](file, np.atleast_2d(getattr(fast, name).solve(X, y, lam).coef))
    result = check(name, X, y, lam, file)
    assert (result.exit_code, "optimal" in result.output) == (0, True), result.output


def test_scores_saved_by_columns_go_with_their_directions(check):
    X, y = sample((9, 14, 7), p=12)
    solution = fast.sos.solve(X, y, 5.0, ridge=2.0)
    np.savez("answer.npz", coef=solution.coef.T, theta=solution.theta.T)
    assert check("sos", X, y, 5.0, "answer.npz", "--ridge", "2").exit_code == 0
    assert check("sos", X, y, 5.0, "answer.npz").exit_code == 1


def test_an_array_that_is_not_checked_is_an_error_unless_the_answer_is_picked(check):
    X, y = sample(p=12)
    np.savez("answer.npz", coef=fast.dsda.solve(X, y, 40.0).coef, intercept_=999.0, lam=40.0)
    refused, picked = (check("dsda", X, y, 40.0, file) for file in ("answer.npz", "answer.npz:coef"))
    assert (refused.exit_code, "keys are: coef, intercept" in refused.output) == (2, True)
    assert (picked.exit_code, "checked:     coef\n" in picked.output) == (0, True)


def test_a_failure_is_explained_in_text_and_in_json(check):
    X, y = sample(p=12)
    np.savetxt("answer.csv", fast.dsda.solve(X, y, 40.0).coef)
    assert check("dsda", X, y, 0.5, "answer.csv", "--convention", "glmnet").exit_code == 0
    text, data = (check("dsda", X, y, 0.5, "answer.csv", *flags) for flags in ([], ["--json"]))
    report = json.loads(data.stdout)
    assert (text.exit_code, data.exit_code, report["verdict"]) == (1, 1, "wrong")
    assert report["wrongly_out_names"] == [GENES[j] for j in report["wrongly_out"]]
    assert report["wrongly_out_names"][0] in text.output
    assert report["diagnosis"] in text.output


@pytest.mark.parametrize(
    ("values", "flags", "code", "words"),
    [
        ([np.nan] + [0] * 11, [], 1, "NaN"),
        ([0] * 13, [], 1, "intercept"),
        ([0] * 12, ["--gamma", "1"], 2, "no option"),
        (None, [], 2, "answer.csv"),
    ],
)
def test_exit_codes(check, values, flags, code, words):
    if values:
        np.savetxt("answer.csv", values)
    result = check("dsda", *sample(p=12), 1.0, "answer.csv", *flags)
    assert (result.exit_code, words in result.output) == (code, True), result.output


def test_an_inconclusive_check_has_a_code_of_its_own(check):
    X, y = sample(p=12)
    np.savetxt("answer.csv", fast.pam.solve(X, y, 0.3).coef)
    assert check("pam", X + 1e13, y, 0.3, "answer.csv").exit_code == 3


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("gene,weight\n[b]G7,0\n[b]G0,inf\n[b]G2,3\n", 0, "optimal"),
        ("[b]G7,[b]G2,[b]G0\n0,3,Inf\n", 0, "optimal"),
        ("inf\n1\n3\n1\n1\n1\n1\n0\n1\n1\n1\n1\n", 0, "optimal"),
        ("gene,weight\n[b]G7,0\n", 1, "wrong"),
        ("gene,weight\n[b]G7,0\nTP53,2\n", 2, "features that the data lack"),
        ("gene,weight\n" + "".join(f"other{j}x,1\n" for j in range(12)), 2, "features that the data lack"),
        ("gene,weight\n[b]G7,NA\n", 2, "negative or NaN"),
        ("1\n2\n", 2, "must have shape (12,)"),
    ],
)
def test_weights_come_from_a_file_by_name(check, tmp_path, text, code, words):
    (X, y), weights = sample(p=12), np.array([np.inf, 1, 3, 1, 1, 1, 1, 0, 1, 1, 1, 1])
    sd = X.std(axis=0)
    np.savetxt("coef.csv", fast.dsda.solve(X / sd, y, 9, weights=weights, ridge=2).coef / sd)
    (tmp_path / "weights.csv").write_text(text)
    flags = ["--weights", "weights.csv", "--ridge", "2", "--standardize", "--ddof", "0"]
    result = check("dsda", X, y, 9.0, "coef.csv", *flags)
    assert (result.exit_code, words in result.output) == (code, True), result.output


def test_a_path_is_checked_whole(check):
    X, y = sample(p=12)
    path = fast.dsda.path(X, y, [60.0, 30.0, 10.0])
    coefs = np.array([solution.coef for solution in path])
    as_glmnet = np.vstack([[solution.intercept for solution in path], coefs.T])
    pd.DataFrame(as_glmnet, ["(Intercept)", *GENES]).add_prefix("s").to_csv("glmnet.csv")
    np.savetxt("rows.csv", coefs, delimiter=",")
    np.save("columns.npy", coefs.T)
    for file in ("glmnet.csv", "rows.csv", "columns.npy"):
        assert "3 of 3 answers pass" in check("dsda", X, y, 60.0, file, "--lam", "30", "--lam", "10").output
        assert "2 of 3 answers pass" in check("dsda", X, y, 60.0, file, "--lam", "20,10").output
        assert "is not 2 answers" in check("dsda", X, y, 60.0, file, "--lam", "10").output
    np.savez("own.npz", coef=coefs, lam=path.lams)
    assert "3 of 3" in run("check dsda data.csv own.npz --label kind").output
    assert "give --lam" in run("check dsda data.csv rows.csv --label kind", code=2).output


@pytest.mark.parametrize("lam_axis", [0, -1])
def test_a_path_with_as_many_values_of_lambda_as_features(check, lam_axis):
    X, y = sample(p=12)
    path = fast.dsda.path(X, y, n_lams=12)
    coefs = np.stack([solution.coef for solution in path], axis=lam_axis)
    np.savez("square.npz", coef=coefs, intercept=[solution.intercept for solution in path])
    first, *others = path.lams.tolist()
    result = check("dsda", X, y, first, "square.npz", "--lam", ",".join(map(repr, others)))
    assert (result.exit_code, "12 of 12 answers pass" in result.output) == (0, True), result.output
