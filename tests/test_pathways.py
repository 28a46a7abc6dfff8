"""The pathway test: its statistic, its p-values under the null, its power, its inputs and its command."""

import csv

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import sample, standardized
from scipy import stats

from sparseda import InputError, fast, io, pathway_test, reference
from sparseda.cli import main
from sparseda.fast.permutations import SHARES


def blocks(count, size):
    return {i: range(i * size, (i + 1) * size) for i in range(count)}


def correlated(rng, n, count, size):
    """Sets that are independent of each other, with a correlation of 0.6 within each."""
    return np.repeat(rng.standard_normal((n, count)), size, axis=1) + 0.8 * rng.standard_normal(
        (n, count * size)
    )


def t_squared(scores, y):
    return stats.ttest_ind(scores[y == 0], scores[y == 1]).statistic ** 2


@pytest.mark.parametrize("p", [1, 8, 300])
def test_the_statistic_is_that_of_fsda_at_the_lam_with_the_least_bic(p):
    X, y = sample(p=p)
    Z, (found,) = standardized(X), pathway_test(X * 7 + 3, y, blocks(1, p), permutations=3)
    solution = reference.fsda.solve(Z, y, found.lam)
    assert found.selected == tuple(solution.support)
    assert found.statistic == pytest.approx(t_squared(Z @ solution.coef, y), rel=1e-8)
    path = fast.dsda.path(Z, y, SHARES * fast.dsda.lambda_max(Z, y))
    fits = [(len(s.support), t_squared(Z @ s.coef, y)) for s in path if len(s.support) <= 13]
    best = min(fits, key=lambda fit: fit[0] * np.log(40) - 40 * np.log1p(fit[1] / 38))
    assert found.statistic == pytest.approx(best[1], rel=1e-8)


def uniform(X, y, count, size, **settings):
    found = pathway_test(X, y, blocks(count, size), permutations=99, n_jobs=1, **settings)
    p_values = np.array([one.p_value for one in found])
    return stats.kstest(p_values, "uniform").pvalue > 0.01 and np.mean(p_values <= 0.05) < 0.1


@pytest.mark.parametrize("count", [80, pytest.param(500, marks=pytest.mark.slow)])
def test_null_p_values_are_uniform_on_correlated_genes(count):
    X = correlated(np.random.default_rng(0), 40, count, 8)
    assert uniform(X, np.arange(40) < 15, count, 8)


@pytest.mark.parametrize("count", [80, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("design", ["repeats", "pairs"])
def test_null_p_values_are_uniform_with_patients_only_if_those_are_given(design, count):
    rng = np.random.default_rng(1)
    patients = np.repeat(np.arange(20), rng.integers(1, 5, 20) if design == "repeats" else 2)
    y = patients < 8 if design == "repeats" else np.arange(40) % 2
    X = correlated(rng, 20, count, 5)[patients] + 0.3 * rng.standard_normal((len(y), count * 5))
    assert uniform(X, y, count, 5, groups=patients)
    assert not uniform(X, y, 30, 5)


def test_a_signal_that_shows_only_through_correlation_is_found():
    rng, y = np.random.default_rng(2), np.arange(80) % 2
    X = correlated(rng, 80, 10, 10)
    X[:, 1] = X[:, 0] + 0.15 * rng.standard_normal(80)
    X[:, :2] += np.outer(y, [-0.15, 0.15])
    assert stats.ttest_ind(X[y == 0, :10], X[y == 1, :10]).pvalue.min() > 0.05  # no gene shows it alone
    planted, *others = found = pathway_test(X, y, blocks(10, 10), permutations=499)
    assert (planted.p_value, planted.q_value) == pytest.approx((1 / 500, 10 / 500))
    assert {0, 1} <= set(planted.selected)
    assert min(one.q_value for one in others) > 0.1
    ranked = sorted(one.p_value for one in found)
    expected = np.minimum.accumulate((10 * np.array(ranked) / np.arange(1, 11))[::-1])[::-1]
    assert sorted(one.q_value for one in found) == pytest.approx(expected)


def test_a_seed_gives_one_result_on_any_number_of_cores_and_in_any_batches(monkeypatch):
    (X, y), seen = sample(p=40), []
    one = pathway_test(
        X, y, blocks(8, 5), permutations=50, n_jobs=1, progress=lambda *count: seen.append(count)
    )
    assert seen == [(done + 1, 8) for done in range(8)]
    assert one == pathway_test(X, y, blocks(8, 5), permutations=50, n_jobs=3)
    assert one != pathway_test(X, y, blocks(8, 5), permutations=50, seed=1)
    monkeypatch.setattr("sparseda.pathways._BATCH", 7)
    assert [s.p_value for s in one] == [s.p_value for s in pathway_test(X, y, blocks(8, 5), permutations=50)]


def test_awkward_sets():
    X, y = sample((10, 10), 2)
    blind = np.zeros(20)
    blind[np.flatnonzero(y)[:2]] = [1, -1]
    frame = pd.DataFrame(np.c_[X, X[:, 0], np.ones(20), y, blind], columns=list("abacde"))
    sets = {"twice": "a", "flat": "c", "separator": "bd", "blind": "e", "absent": "xy"}
    found = pathway_test(frame, y, {name: list(genes) for name, genes in sets.items()}, permutations=19)
    twice, flat, separator, equal, absent = found
    assert (twice.size, set(twice.selected)) == (2, {"a"})
    assert (flat.p_value, flat.selected) == (equal.p_value, equal.selected) == (1, ())
    assert (separator.p_value, separator.selected) == (0.05, ("d",))
    assert (absent.size, absent.missing, np.isnan(absent.q_value)) == (0, ("x", "y"), True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": np.arange(40) % 3}, "two classes"),
        ({"sets": [[0, 1]]}, "must map"),
        ({"sets": {"s": "TP53"}}, "list of genes"),
        ({"sets": {"s": np.ones(80, bool)}}, "mask"),
        ({"sets": {"s": ["TP53"]}}, "no gene of any set"),
        ({"feature_names": ["a"]}, "one name for each"),
        ({"groups": [1, 2]}, "groups has shape"),
        ({"groups": [np.nan] * 40}, "groups has a missing label"),
        ({"permutations": 0}, "permutations must be"),
        ({"permutations": 10**9}, "the limit is"),
        ({"X": np.eye(40, 6000), "sets": blocks(1, 6000)}, "the limit is 5,000"),
        ({"X": np.full((40, 2), np.nan)}, "NaN"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    X, y = sample()
    with pytest.raises(InputError, match=cause):
        pathway_test(**{"X": X, "y": y, "sets": blocks(1, 2), **change})


def test_a_gmt_file_is_read(tmp_path):
    (tmp_path / "s").write_bytes("\ufeffone set\tabout\tA\té \t\t\r\n\r\ntwo\t\tB\nnone\tna".encode())
    assert io.read_gmt(tmp_path / "s") == {"one set": ["A", "é"], "two": ["B"], "none": []}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no gene sets"),
        (b"a,b,c", "line 1"),
        (b"a\t\tA\na\t\tB", "line 2: .*already"),
        (b"\x1f\x8b", "UTF-8"),
    ],
)
def test_a_bad_gmt_file_is_refused(content, cause, tmp_path):
    (tmp_path / "s").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        io.read_gmt(tmp_path / "s")


def test_the_command_gives_the_functions_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = sample(p=10)
    frame, patients = pd.DataFrame(X).add_prefix("g"), 2 * (np.arange(40) // 4) + y
    frame.assign(status=y, patient=patients).to_csv("data.csv", index=False)
    (tmp_path / "sets.gmt").write_text("weak\t\tg8\tg9\n=strong\t\tg0\tg1\tg2\tTP53\nabsent\t\tMYC\n")
    words = "pathways data.csv sets.gmt --label status --groups patient --permutations 99 --seed 4 --out"
    result = CliRunner().invoke(main, [*words.split(), "out.csv"])
    assert result.exit_code == 0, result.output
    assert "lack (2): 'TP53', 'MYC'" in result.stdout
    assert "none of their genes: 'absent'" in result.stdout
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["set"], row["missing"]) for row in rows] == [
        ("'=strong", "TP53"),
        ("weak", ""),
        ("absent", "MYC"),
    ]
    groups = io.read("data.csv", label="status", groups="patient").groups
    weak = pathway_test(frame, y, io.read_gmt("sets.gmt"), groups=groups, permutations=99, seed=4)[0]
    assert (float(rows[1]["p_value"]), rows[1]["selected"]) == (weak.p_value, ";".join(weak.selected))
    assert CliRunner().invoke(main, [*words.split(), "sets.gmt"]).exit_code == 2
