from collections import Counter
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from samples import sample

from sparseda import InputError, SolverError, UnboundedError, fast, reference
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation import Statement, assert_optimal, certify
from sparseda.validation.statements import solver

X, y = sample(p=6)
X += 1
X3, y3 = sample((9, 12, 14), p=5)
LAM = fast.dsda.lambda_max(X, y) / 20
BETA = fast.dsda.solve(X, y, LAM).coef
CONVEX = [
    name for name, row in FORMULATIONS.items() if row.convex and hasattr(getattr(reference, name), "problem")
]


def coded(y):
    return np.where(y == 1, 1 / np.mean(y == 1), -1 / np.mean(y == 0))


def lasso(X, y, lam, ridge=0.0, limits=lambda beta: [], **attributes):
    beta = cp.Variable(X.shape[1], name="beta", **attributes)
    loss = cp.sum_squares(coded(y) - cp.Variable() - X @ beta)
    return cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta) + ridge * cp.sum_squares(beta)), limits(beta))


def centred(X, y, lam):
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Maximize(-cp.sum_squares(coded(y) - (X - X.mean(axis=0)) @ w) - lam * cp.norm1(w)))


def optimum(function, X=X, y=y, lam=LAM):
    return Statement(function).witness("reference").solve(X, y, lam).coef


def uncentred():
    beta = cp.Variable(6)
    reference.run(cp.Problem(cp.Minimize(cp.sum_squares(coded(y) - X @ beta) + LAM * cp.norm1(beta))))
    return beta.value


@pytest.mark.parametrize(("function", "sign"), [(lasso, 1), (centred, -1)])
def test_the_gap_is_the_excess_objective_over_that_at_zero(function, sign):
    assert "rests on a solver" in str(assert_optimal(function, X, np.array(["a", "b"])[y], LAM, BETA))
    own, stated = (certify(name, X, y, LAM, 1.01 * BETA, diagnose=False) for name in ("dsda", function))
    excess = own.objective - fast.dsda.solve(X, y, LAM).objective
    assert stated.verdict == "inexact"
    assert stated.objective == pytest.approx(sign * own.objective, rel=1e-12)
    assert stated.gap == pytest.approx(excess / (coded(y) ** 2).sum(), rel=1e-6)


@pytest.mark.parametrize(
    ("function", "answer", "words"),
    [
        (lasso, lambda: fast.dsda.solve(X, y, 2 * LAM), "2 times the λ given"),
        (centred, lambda: fast.dsda.solve(X, y, 3.7 * LAM), "3.7"),
        (centred, lambda: 3 * BETA, "rescaled: 3 times"),
        (centred, lambda: fast.dsda.solve(X / X.std(axis=0), y, LAM), "standardised columns"),
        (lasso, uncentred, "no intercept"),
        (centred, uncentred, "not centred"),
        (centred, lambda: -BETA, "other order"),
        (centred, lambda: 0 * BETA, "20 times the λ given"),
    ],
)
def test_generic_mistakes_are_diagnosed(function, answer, words):
    found = certify(function, X, y, LAM, answer())
    assert (found.verdict, words in found.diagnosis) == ("wrong", True), found


def test_swapped_classes_are_diagnosed_where_that_is_more_than_a_sign():
    found = certify(reference.msda.problem, X3, y3, 0.2, fast.msda.solve(X3, 2 - y3, 0.2))
    assert "other order" in found.diagnosis


def test_each_constraint_is_measured():
    def limited(X, y, lam):
        return lasso(X, y, lam, limits=lambda beta: [cp.sum(beta) == 0, cp.abs(beta) <= 0.1])

    best = assert_optimal(limited, X, y, LAM, answer := optimum(limited))
    assert best.gap < 1e-12
    assert certify(limited, X, y, LAM, answer * (1 + 1e-11)).ok
    assert certify(limited, X, y, LAM, 1.5 * answer, diagnose=False).violations == {
        "constraint 1": pytest.approx(0.5)
    }
    assert set(certify(limited, X, y, LAM, BETA, diagnose=False).violations) == {
        "constraint 0",
        "constraint 1",
    }


def test_a_constraint_through_other_variables_is_measured():
    lam = fast.lpd.lambda_max(X, y) / 3
    assert certify(reference.lpd.problem, X, y, lam, fast.lpd.solve(X, y, lam).coef).ok
    found = certify(reference.lpd.problem, X, y, lam, fast.lpd.solve(X, y, 1.001 * lam), diagnose=False)
    assert not found.ok
    assert 1e-5 < found.violations["constraint 2"] < 1e-3


def test_an_attribute_of_the_answer_is_a_constraint():
    positive = partial(lasso, nonneg=True)
    answer = optimum(positive)
    assert certify(positive, X, y, LAM, answer - 1e-11 * answer.max()).ok
    assert (
        "domain" in certify(positive, X, y, LAM, np.where(answer == 0, -1, answer), diagnose=False).violations
    )


def test_an_exponential_cone_will_do():
    from sklearn.linear_model import LogisticRegression

    def logistic(X, y, lam):
        beta = cp.Variable(X.shape[1], name="beta")
        margins = cp.multiply(2 * y - 1, X @ beta + cp.Variable())
        return cp.Problem(cp.Minimize(cp.sum(cp.logistic(-margins)) + lam / 2 * cp.sum_squares(beta)))

    coef = LogisticRegression(C=1 / 3, solver="newton-cholesky", tol=1e-12).fit(X, y).coef_
    assert certify(logistic, X, y, 3, coef).ok
    assert "1/2 times the λ given" in certify(logistic, X, y, 6, coef).diagnosis


@pytest.mark.parametrize("p", [5, 2])
def test_the_answer_may_have_a_row_for_each_feature(p):
    def transposed(X, y, lam):
        inner = reference.msda.problem(X, y, lam)
        V = cp.Variable((X.shape[1], y.max()), name="V")
        return cp.Problem(inner.objective, [inner.var_dict["theta"] == V.T])

    statement, solution = Statement(transposed, answer="V"), fast.msda.solve(X3[:, :p], y3, 0.1)
    verdicts = [
        certify(statement, X3[:, :p], y3, 0.1, answer, diagnose=False).ok
        for answer in (solution.coef.T, solution, solution.coef)
    ]
    assert verdicts == [True, True, False]


def test_a_statement_gets_the_rows_in_their_order_and_its_options():
    weights = np.arange(len(y)) < 30

    def weighted(X, y, lam, *, ridge):
        return lasso(X[weights], y[weights], lam, ridge)

    answer = optimum(partial(lasso, ridge=5.0), X[:30], y[:30])
    assert [certify(weighted, X, y, LAM, answer, ridge=ridge, diagnose=False).ok for ridge in (5.0, 1.0)] == [
        True,
        False,
    ]


def test_no_answer_is_right_where_there_is_no_solution():
    wide = sample((4, 4), p=20)
    lam = fast.msda.threshold(*wide) / 2
    assert "no answer can be right" in certify(reference.msda.problem, *wide, lam, np.ones(20)).diagnosis
    assert certify(reference.msda.problem, *wide, lam, UnboundedError("")).verdict == "inconclusive"


def test_what_clarabel_cannot_settle_is_inconclusive(monkeypatch):
    def stalls(problem):
        raise SolverError("it stalled")

    monkeypatch.setattr(solver, "run", stalls)
    found = certify(lasso, X, y, LAM, -BETA)
    assert (found.verdict, "it stalled" in str(found)) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("name", "scale"), [("dsda", 1e8), ("fsda", 1), ("pam", 1e-8), ("pam", 1e8), ("lpd", 1e-8)]
)
def test_it_finds_lambda_max(name, scale):
    found = Statement(getattr(reference, name).problem).witness("reference").lambda_max(scale * X, y)
    assert found == pytest.approx(getattr(fast, name).lambda_max(scale * X, y), rel=1e-3)


def test_a_path_with_no_end_gets_a_range_in_which_the_answer_moves():
    ridge = Statement(lambda X, y, lam: lasso(X, y, 0, lam)).witness("reference")
    top = ridge.lambda_max(X, y)
    low, high = (np.abs(ridge.solve(X, y, share * top).coef).sum() for share in (0.01, 1))
    assert low > 10 * high > np.abs(ridge.solve(X, y, 0).coef).sum() / 1000


def objective(of, **attributes):
    return lambda X, y, lam: cp.Problem(cp.Minimize(of(cp.Variable(X.shape[1], **attributes))))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (objective(lambda b: -cp.norm1(b)), "not convex.*objective is concave"),
        (objective(cp.norm1, integer=True), "not convex.*integer"),
        (partial(lasso, limits=lambda b: [b >= -1, cp.norm(b) == 1]), "not convex.*constraint 1"),
        (objective(lambda b: cp.norm1(b - cp.Variable(name="c")), name="a"), "no one answer variable.*a, c"),
        (objective(lambda b: cp.norm1(b - np.nan)), "NaN"),
        (lambda X, y, lam: lasso(np.column_stack([X, y]), y, lam), r"each of the 6 features.*\(7,\)"),
        (lambda X, y, lam: 1 / 0, r"raised ZeroDivisionError.*test_judge.py, line \d+\) on 40 × 6"),
        (lambda X, y, lam: BETA, "must return a cvxpy.Problem, not ndarray"),
        (lambda X, y: None, r"must take \(X, y, lam\)"),
        (Statement(lasso, answer="V"), "no one answer variable"),
        (Statement(lasso, classes=(3, 4)), "3 to 4 classes, but y has 2"),
    ],
)
def test_a_bad_statement_is_an_error_that_says_why(function, words):
    with pytest.raises(InputError, match=words):
        certify(function, X, y, LAM, BETA)


@pytest.mark.parametrize(
    ("name", "number"),
    [("fsda", 20), *(pytest.param(name, 100, marks=pytest.mark.slow) for name in CONVEX)],
)
def test_our_formulations_as_statements_get_their_own_verdicts(name, number, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3])
    script = import_module("benchmarks.statements")
    found = list(islice(script.compared(name, seed=1), number))
    counts = Counter(kind for kind, _ in found)
    assert [about for kind, about in found if kind == script.STRICT] == []
    # A certificate's gap only bounds the excess, so it may call inexact what is within the tolerance.
    lenient = [about for kind, about in found if kind == script.LENIENT]
    assert len(lenient) <= 0.01 * number
    assert all("verdict='inexact'" in about for about in lenient)
    assert counts[script.OPEN] < 0.02 * number
    assert counts[script.SAME] >= 0.8 * number
