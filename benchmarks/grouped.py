"""MGSDA against the multi-response lassos, and tuned against multinomial cv.glmnet."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import lasso_path
from sklearn.model_selection import StratifiedKFold

from benchmarks import jobs
from benchmarks.peers import MANY
from benchmarks.shapes import Problem, load, many_classes
from benchmarks.timing import Judge, Timing, best_of, faster, forked
from sparseda import fast, validation
from sparseda.classifiers import CLASSIFIERS
from sparseda.core.data import Array

_PATIENCE = 8


def _sklearn(X: Array, Y: Array, alphas: Array, **settings: Any) -> Array:
    return lasso_path(X, Y, alphas=alphas, **settings)[1].transpose(2, 0, 1)


def _skglm(X: Array, Y: Array, alphas: Array, **settings: Any) -> Array:
    from skglm import MultiTaskLasso

    return MultiTaskLasso(fit_intercept=False, **settings).path(X, Y, alphas)[1].transpose(2, 0, 1)


PATHS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "MultiTaskLasso": _sklearn,
    "MultiTaskLasso tight": partial(_sklearn, tol=4e-9, max_iter=MANY),
    "skglm": _skglm,
    "skglm tight": partial(_skglm, tol=1e-9, max_iter=1000, max_epochs=MANY),
}


def gap(X: Array, Y: Array, lams: Array, coefs: Array) -> float:
    """The worst duality gap of a path, over the objective at V = 0. X is centred, and Y holds the scores."""
    if coefs.size != len(lams) * Y.shape[1] * X.shape[1]:
        return np.inf
    coefs = coefs.reshape(len(lams), Y.shape[1], -1)
    used = coefs.any(axis=(0, 1))
    residuals = Y.T - np.tensordot(coefs[..., used], X[:, used], (2, 1))
    pulls = 2 * np.linalg.norm(np.tensordot(residuals, X, 1), axis=1).max(axis=1)
    duals = residuals * np.minimum(1, lams / pulls)[:, None, None]
    gaps = (residuals**2 - 2 * duals * Y.T + duals**2).sum(axis=(1, 2))
    return max(float((gaps + lams * np.linalg.norm(coefs, axis=1).sum(axis=1)).max() / (Y**2).sum()), 0.0)


def path(shape: str, limit: float) -> jobs.Results:
    """The 100-λ path. A peer is stopped once it has taken long enough to settle the target.

    If that is over `_PATIENCE` limits, only the peer that is fastest at its default is run tight.
    """
    if "mgsda" not in CLASSIFIERS:  # an older checkout
        return
    problem = load(shape)
    seconds, found = _timed(problem, fast.mgsda.path)
    yield (mine := Timing("sparseda MGSDA path", seconds, _certified(problem, found)))
    X, Y, lams = np.asfortranarray(problem.X), found[0].theta.T[problem.y], found.lams
    alphas, judge = lams / (2 * len(Y)), partial(gap, X, Y, lams)
    inputs = {"X": X, "y": Y, "classes": problem.y, "lams": alphas}

    def run(name: str, limit: float) -> Timing:
        if name not in PATHS:
            program = jobs.in_r if name.startswith("mgaussian") else jobs.in_adelie
            return program(name, inputs=inputs, judge=judge, limit=limit)
        try:
            with warnings.catch_warnings(action="ignore"):
                PATHS[name](X[:40, :100].copy("F"), Y[:40].copy(), alphas[:30])  # no fork need compile then
        except ImportError:
            return Timing(name, None, note="not installed")
        return forked(name, partial(PATHS[name], X, Y, alphas), judge, limit=limit)

    enough, loose = max(limit / 6, 10.2 * seconds), []
    patient = enough <= _PATIENCE * limit
    for name in ("mgaussian", "adelie", "skglm", "MultiTaskLasso") if limit else ():
        yield (peer := run(name, enough if patient else 2.1 * seconds))
        loose.append(peer)
    yield faster("MGSDA path against default peers", mine, loose, 2)
    yield from _at_adelies_accuracy(loose, problem, judge)
    loose.sort(key=lambda peer: peer.seconds or np.inf)
    exact = []
    for peer in loose:
        if (peer.seconds or np.inf) < enough and (patient or not exact):
            yield (peer := run(f"{peer.solver} tight", enough))
        # A run that falls short of the gap is a lower bound on one that would reach it.
        exact.append(replace(peer, stopped=peer.stopped or (peer.gap or 0) > jobs.TIGHT))
    yield faster("MGSDA path against peers at 1e-8", mine, exact, 10)
    if not patient:
        yield faster("MGSDA path against the fastest default peer at 1e-8", mine, exact[:1], 10)


def _at_adelies_accuracy(peers: list[Timing], problem: Problem, judge: Judge) -> jobs.Results:
    """Our path, with the gap that adelie reached at its defaults as the tolerance."""
    for peer in peers:
        if peer.solver == "adelie" and peer.gap:
            seconds, found = _timed(problem, partial(fast.mgsda.path, tol=peer.gap))
            gap_reached = judge(found.coefs(np.arange(problem.X.shape[1])))
            mine = Timing("MGSDA path at adelie's gap", seconds, gap_reached)
            yield mine
            yield faster("MGSDA path against adelie at its accuracy", mine, [peer], 2)


def tuning(shape: str, limit: float) -> jobs.Results:
    """`MGSDA().fit` and multinomial cv.glmnet, each with its own defaults, on the same folds."""
    if "mgsda" not in CLASSIFIERS:
        return
    problem = load(shape)
    seconds, model = _timed(problem, lambda X, y: CLASSIFIERS["mgsda"]().fit(X, y))
    chosen = model.path_[int(np.flatnonzero(model.path_.lams == model.lam_)[0])]
    yield (mine := Timing("sparseda MGSDA fit", seconds, _certified(problem, [chosen])))
    folds = np.empty(len(problem.y))
    for i, (_, test) in enumerate(
        StratifiedKFold(min(10, np.bincount(problem.y).min())).split(folds, problem.y)
    ):
        folds[test] = i + 1
    inputs = {"X": problem.X, "y": problem.y, "lams": np.zeros(1), "folds": folds}
    target = jobs.tuning_target(problem)
    enough = limit and max(limit, 1.02 * target * seconds)
    yield (peer := jobs.in_r("multinomial cv.glmnet", inputs=inputs, judge=lambda _: None, limit=enough))
    yield faster("MGSDA fit against cv.glmnet", mine, [peer], target)


def _timed(problem: Problem, call: Callable[[Array, Array], Any]) -> tuple[float, Any]:
    small = many_classes(160, 300, 3)  # which takes both solvers, so that none is compiled on the clock
    call(small.X, small.y)
    return best_of(partial(call, problem.X, problem.y))


def _certified(problem: Problem, solutions: Any) -> float:
    certify = partial(
        validation.assert_optimal, "mgsda", problem.moments, problem.y, tol=1e-10, diagnose=False
    )
    return max(certify(solution.lam, solution).gap for solution in solutions)
