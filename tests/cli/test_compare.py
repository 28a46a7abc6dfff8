"""`sparseda compare`, and the comparison behind it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from samples import sample

from sparseda import FORMULATIONS, fast, reference
from sparseda.cli import main
from sparseda.validation.certificates import sos
from sparseda.validation.theorems import comparison, problem


def compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], catch_exceptions=False)


def report(*arguments):
    result = compare(*arguments, "--json")
    assert result.exit_code == 0, result.output
    found = json.loads(result.stdout)
    return found, {row["name"]: row for row in found["formulations"]}


@pytest.fixture
def saved(tmp_path):
    def save(X, y):
        np.savez(tmp_path / "[red]data.npz", X=X, y=y)
        return tmp_path / "[red]data.npz"

    return save


def test_the_default_run_prints_one_narrow_table():
    result = compare()
    lines = result.stdout.splitlines()
    assert result.exit_code == 0
    assert [line.split()[0] for line in lines[5:][: len(FORMULATIONS)]] == [*map(str.upper, FORMULATIONS)]
    assert "Theorem 1" in result.stdout
    assert "Theorem 2" in result.stdout
    assert max(map(len, lines)) <= 80
    assert "Solving" in result.stderr


def test_wide_data_get_a_lam_that_has_a_solution(saved):
    found, rows = report(saved(*sample((6, 9), 60)), "-m", "msda", "-m", "LPD")
    assert (found["rows"], found["features"], found["theorems"]) == (15, 60, [])
    assert rows["msda"]["features"] > 1
    assert rows["lpd"]["features"] > 1


def test_more_classes_run_only_what_applies(saved):
    _, rows = report(saved(*sample((5, 8, 6), 6)))
    assert list(rows) == [name for name, row in FORMULATIONS.items() if not row.two_class]


def test_lam_options_and_raw_columns_reach_the_solvers(saved):
    X, y = sample()
    flags = [
        "-m",
        "dsda",
        "-m",
        "sos",
        "-m",
        "pam",
        "--lam",
        "sos=7",
        "--lam",
        "1.5",
        "--ridge",
        "2",
        "--no-standardize",
    ]
    found, rows = report(saved(X, y), *flags)
    assert [row["lam"] for row in rows.values()] == [1.5, 7, 1.5]
    assert rows["sos"]["objective"] == pytest.approx(fast.sos.solve(X, y, 7, ridge=2).objective)
    assert [(theorem["title"], theorem["ok"]) for theorem in found["theorems"]] == [("Theorem 2", True)]


@pytest.mark.parametrize("lam", [0, 1e6])
def test_both_ends_of_the_path(saved, lam):
    found, _ = report(saved(*sample(p=5)), "--lam", lam)
    assert len(found["theorems"]) == (1 if lam else 6)  # FSDA alone is never 0


@pytest.mark.parametrize("separator", [False, True])
def test_an_image_that_is_not_unique_is_no_disagreement(saved, separator):
    X, y = np.random.default_rng(0).standard_normal((8, 300)), np.arange(8) % 2
    found, rows = report(saved(np.c_[X, y] if separator else X, y), "-m", "dsda", "-m", "msda")
    assert rows["dsda"]["features"] == (1 if separator else 7)
    assert "one minimiser of many" in rows["msda"]["notes"][0]
    assert not found["theorems"]


def test_duplicate_columns_are_no_disagreement(saved):
    X, y = sample(p=10)
    result = compare(saved(np.c_[X, X], y))
    assert result.exit_code == 0
    assert "[red]data.npz" in result.stdout
    assert "DSDA: the minimiser is not unique" in result.stdout


@pytest.mark.parametrize("package", [fast, reference], ids=["fast", "reference"])
@pytest.mark.parametrize("part", ["coef", "objective"])
def test_a_wrong_answer_fails(saved, monkeypatch, package, part):
    def solve(*arguments, right=package.dsda.solve, **options):
        solution = right(*arguments, **options)
        return replace(solution, **{part: getattr(solution, part) * (1 + 1e-5)})

    monkeypatch.setattr(package.dsda, "solve", solve)
    result = compare(saved(*sample()), "-m", "dsda")
    assert result.exit_code == 1
    assert "FAILED DSDA" in result.stdout
    assert "fast solver agree" not in result.stdout


def test_an_open_certificate_has_its_own_exit_code(saved, monkeypatch):
    def certify(*arguments, right=problem.certify, **settings):
        return replace(right(*arguments, **settings), ok=False, verdict="inconclusive")

    monkeypatch.setattr(problem, "certify", certify)
    assert compare(saved(*sample()), "-m", "pam").exit_code == 3


def test_an_iteration_is_said_to_match(saved):
    _, rows = report(saved(*sample(p=6)), "-m", "ahp", "--rounds", 1)
    assert rows["ahp"]["verdict"] == "matches"
    assert "published iteration" in rows["ahp"]["notes"][0]


def test_a_wrong_theorem_fails(saved, monkeypatch):
    def misprint(*arguments):
        image = sos.dsda_to_sos(*arguments)
        return image._replace(lam=1.01 * image.lam)

    theorem = sos.CERTIFIER.theorem._replace(image=misprint)
    monkeypatch.setattr(sos, "CERTIFIER", replace(sos.CERTIFIER, theorem=theorem))
    result = compare(saved(*sample()), "-m", "dsda", "-m", "sos", "--json")
    assert result.exit_code == 1
    assert not json.loads(result.stdout)["ok"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-m dsda", "DSDA is for two classes"),
        ("--lam dsda=1", "'dsda' applies to none"),
        ("--gamma 3", "'gamma' applies to none"),
        ("--lam many", "METHOD=NUMBER"),
        ("--lam nope=1", "unknown formulation"),
        ("--lam -1", "lam must be"),
        ("-m msda --lam 0.001", "unbounded"),
    ],
)
def test_bad_flags_name_their_cause(saved, flags, cause):
    result = compare(saved(*sample((4, 5, 6), 40)), *flags.split())
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.slow
@pytest.mark.usefixtures("named_sets")
def test_prostate():
    found, rows = report("prostate")
    assert (found["features"], list(rows)) == (6033, list(FORMULATIONS))
    assert rows["dsda"]["lambda_max"] == pytest.approx(330.672655)
    assert max(row["coef_difference"] for row in rows.values()) <= 1e-8
    assert len(found["theorems"]) == 6
    assert max(theorem["error"] for theorem in found["theorems"]) <= 1e-8


@pytest.mark.slow
@pytest.mark.usefixtures("named_sets")
def test_srbct():
    found, rows = report("srbct")
    assert (found["classes"], rows["sos"]["lam"]) == (4, 80)
    assert max(row["coef_difference"] for row in rows.values()) <= 1e-6


def test_matching_by_size_shows_which_formulations_select_alike():
    words = "compare --size 5 -m dsda -m fsda -m pam -m alp -m ahp --json"
    found = json.loads(CliRunner().invoke(main, words.split()).stdout)
    assert found["ok"]
    assert [row["features"] for row in found["formulations"]] == [5] * 5
    assert found["alike"] == [["dsda", "fsda"], ["pam", "alp", "ahp"]]


def test_a_method_that_selects_other_features_is_named():
    printed = compare("--size", "6", "-m", "dsda", "-m", "fsda", "-m", "lpd").stdout
    assert "The same features: DSDA = FSDA\nA different list from every other method: LPD\n" in printed


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        ("--size 13 -m alp --weights unit", 0, " 13 "),
        ("--size 2 -m pam -m alp --lam pam=0.01", 0, "PAM: it selects 13 at this λ, not 2"),
        ("--size 14 -m pam", 2, "PAM's path ends before it has 14 features"),
        ("--size 0", 2, "size must be a whole number of 1 or more"),
    ],
)
def test_the_edges_of_matching_by_size(words, code, text):
    result = CliRunner().invoke(main, ["compare", "wine", *words.split()])
    assert result.exit_code == code
    assert text in result.output


@pytest.mark.parametrize("name", ["msda", "lpd"])
def test_a_size_is_sought_on_the_path_that_the_options_give(name):
    X, y = sample((10, 10), 100)
    (row,) = comparison.compare(X, y, [name], size=50, ridge=1).rows
    assert (row.features, row.faults) == (50, [])
