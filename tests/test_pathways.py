"""The pathway test: its statistic, its p-values under the null, its power, its inputs and its command."""

import csv
import itertools
import threading
from collections import Counter
from concurrent.futures import CancelledError, Future

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import sample, standardized
from scipy import stats

from sparseda import InputError, fast, io, pathway_test, reference
from sparseda.cli import main
from sparseda.fast._permutations.labellings import Labellings
from sparseda.fast._permutations.permutations import SHARES
from sparseda.fast._permutations.sequential import SetTest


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


def confounded(rng, count, size, repeats=1):
    """Null data on 40 patients in two batches, each 80% one class, with a large shift between them."""
    patients = np.repeat(np.arange(40), repeats)
    batches = patients // 20
    y = batches ^ (patients % 5 == 0)
    X = correlated(rng, 40, count, size)[patients] + 0.3 * rng.standard_normal((len(y), count * size))
    X += 3 * rng.standard_normal((2, count * size))[batches]
    return X, y, patients, batches


@pytest.mark.parametrize("count", [80, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("repeats", [1, 3])
def test_null_p_values_are_uniform_with_a_confounded_batch_only_if_it_is_given(repeats, count):
    X, y, patients, batches = confounded(np.random.default_rng(3), count, 5, repeats)
    assert uniform(X, y, count, 5, groups=patients, batches=batches)
    assert not uniform(X, y, 20, 5, groups=patients)


def test_a_batch_effect_of_any_size_costs_no_power():
    rng = np.random.default_rng(4)
    X, y, _, batches = confounded(rng, 5, 5)
    X[:, 0] += 2.5 * y
    found = pathway_test(X, y, blocks(5, 5), batches=batches)
    assert found[0].q_value < 0.01
    shifted = X + 1000 * rng.standard_normal((2, 25))[batches]
    again = pathway_test(shifted, y, blocks(5, 5), batches=batches)
    assert [one.p_value for one in again] == [one.p_value for one in found]


def test_with_batches_the_statistic_is_that_of_a_regression_on_class_and_batch():
    X, y, _, batches = confounded(np.random.default_rng(5), 1, 8)
    X[:, :2] += np.outer(y, [2, -1])
    (found,) = pathway_test(X, y, blocks(1, 8), batches=batches, permutations=1)
    Z = standardized(X - pd.DataFrame(X).groupby(batches).transform("mean").to_numpy())
    solution = reference.fsda.solve(Z, y, found.lam)
    assert found.selected == tuple(solution.support)
    scores = Z @ solution.coef
    residual = np.linalg.lstsq(np.c_[np.ones(40), batches, y], scores)[1][0]
    assert found.statistic == pytest.approx(37 * (scores @ scores / residual - 1), rel=1e-7)


def test_patients_trade_labels_only_with_those_of_the_same_batches():
    patients = np.array([0, 0, 1, 2, 2, 3, 3, 4, 5, 5, 5])
    batches = np.array([0, 0, 0, 0, 1, 1, 0, 1, 0, 0, 1])
    y = np.array([0, 0, 1, 0, 0, 1, 1, 1, 0, 1, 0])
    # Patients 0 and 1 trade, and so do 2 and 3. Patient 4 has no partner, and 5 is shuffled in batch 0.
    expected = {(a, a, 1 - a, b, b, 1 - b, 1 - b, 1, c, 1 - c, 0) for a, b, c in np.ndindex(2, 2, 2)}
    labellings = Labellings(y, patients, batches)
    assert labellings.count == 8
    assert sorted(map(tuple, labellings.all_others())) == sorted(expected - {tuple(y)})
    drawn = Counter(map(tuple, labellings.draw(4000, np.random.default_rng(0))))
    assert set(drawn) == expected
    assert stats.chisquare(list(drawn.values())).pvalue > 0.01


def test_only_a_tested_gene_must_have_all_its_values():
    X, y = sample(p=4)
    whole = pd.DataFrame(X, columns=list("abcd"))
    frame = whole.copy()
    frame.loc[7, "d"] = np.nan
    sets = {"s": ["a", "b"]}
    assert pathway_test(frame, y, sets, permutations=9) == pathway_test(whole, y, sets, permutations=9)
    with pytest.raises(InputError, match=r"gene 'd' of the set 't' has a missing value .* row 7"):
        pathway_test(frame, y, {**sets, "t": ["c", "d"]})


@pytest.mark.parametrize("count", [60, pytest.param(300, marks=pytest.mark.slow)])
def test_one_overwhelming_set_among_many_is_resolved_and_null_sets_stop_early(count):
    y = np.arange(40) % 2
    X = correlated(np.random.default_rng(6), 40, count, 3)
    X[:, 0] += 6 * y
    planted, *others = pathway_test(X, y, blocks(count, 3), n_jobs=1)
    assert planted.p_value == 1 / (planted.permutations + 1)
    assert planted.q_value < 0.005
    # Beside one true discovery, Benjamini and Hochberg's rule admits a null set about one time in ten.
    assert sum(one.q_value <= 0.05 for one in others) <= 1
    assert np.median([one.permutations for one in others]) < 100


@pytest.mark.slow
def test_sequential_p_values_hold_their_level():
    X, y, patients, batches = confounded(np.random.default_rng(7), 1000, 3, repeats=2)
    found = pathway_test(X, y, blocks(1000, 3), groups=patients, batches=batches, n_jobs=1)
    p_values = np.array([one.p_value for one in found])
    for level in (0.01, 0.05, 0.2, 0.5):
        assert stats.binomtest(int((p_values <= level).sum()), 1000, level).pvalue > 0.01


def test_a_design_with_few_labellings_gets_its_exact_p_value():
    y = np.arange(9) < 4
    X = np.random.default_rng(8).standard_normal((9, 3)) + np.outer(y, [0, 1, 9])
    for j, found in enumerate(pathway_test(X, y, blocks(3, 1))):
        exact = stats.permutation_test(
            (X[y, j], X[~y, j]), lambda a, b: abs(a.mean() - b.mean()), alternative="greater"
        )
        assert found.p_value == pytest.approx(exact.pvalue)
        assert found.permutations == 125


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


def test_a_seed_gives_one_result_on_any_number_of_cores():
    (X, y), seen = sample(p=40), []
    one = pathway_test(
        X, y, blocks(8, 5), permutations=50, n_jobs=1, progress=lambda *count: seen.append(count)
    )
    assert seen == [(done + 1, 8) for done in range(8)]
    assert one == pathway_test(X, y, blocks(8, 5), permutations=50, n_jobs=3)
    assert one != pathway_test(X, y, blocks(8, 5), permutations=50, seed=1)
    assert {found.permutations for found in one} == {50}
    assert pathway_test(X, y, blocks(8, 5), n_jobs=1) == pathway_test(X, y, blocks(8, 5), n_jobs=3)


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
        ({"batches": [1, 2]}, "batches has shape"),
        ({"batches": [None] * 40}, "batches has a missing label"),
        ({"batches": sample()[1]}, "wholly confounded"),
        ({"X": np.full((40, 2), np.inf)}, "gene 0 of the set 0 is inf"),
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


def test_sets_in_another_letter_case_are_refused_by_name():
    X, y = np.random.default_rng(0).standard_normal((20, 4)), np.arange(20) % 2
    mouse = ["C3", "Trp53", "Myc", "Bax"]
    with pytest.raises(InputError, match=r"1 of the sets' genes.*2 more differ only in letter case.*'MYC'"):
        pathway_test(X, y, {"human": ["C3", "TP53", "MYC", "BAX"]}, feature_names=mouse)
    (mostly_right,) = pathway_test(X, y, {"set": ["C3", "Myc", "BAX"]}, feature_names=mouse, permutations=9)
    assert mostly_right.missing == ("BAX",)


def test_the_other_threads_stop_after_an_interruption(monkeypatch):
    second_has_begun = threading.Event()
    outcome = Future()
    advance = SetTest.advance

    def interrupted_or_endless(test, blocks, stop_early, cancelled):
        if len(test._columns) == 1:
            second_has_begun.wait(60)
            raise InputError("as if by Ctrl-C")
        second_has_begun.set()
        try:
            advance(test, itertools.cycle(blocks), stop_early, cancelled)
        except CancelledError:
            outcome.set_result("stopped")

    monkeypatch.setattr(SetTest, "advance", interrupted_or_endless)
    X = np.random.default_rng(0).standard_normal((20, 3))
    with pytest.raises(InputError, match="Ctrl-C"):
        pathway_test(X, np.arange(20) % 2, {"first": [0], "second": [1, 2]}, permutations=9, n_jobs=2)
    assert outcome.result(timeout=60) == "stopped"
