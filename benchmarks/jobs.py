"""The solvers against their peers. A job yields timings, and then the checks that follow from them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import Lasso, LassoCV
from sklearn.neighbors import NearestCentroid

from benchmarks import peers
from benchmarks.shapes import Problem, load, real, synthetic
from benchmarks.timing import Check, Judge, Timing, faster, forked, here, program, within
from sparseda import fast, reference, validation
from sparseda.classifiers import CLASSIFIERS
from sparseda.core.data import Array
from sparseda.core.solution import Solution

Results = Iterator[Timing | Check]
TIGHT = 1e-8  # the gap that a peer must reach to count as exact

in_r = partial(program, variable="SPARSEDA_RSCRIPT", script="peers.R")
in_adelie = partial(program, variable="SPARSEDA_ADELIE", script="adelie_path.py")


def ours(name: str, what: str, problem: Problem, call: Callable[[Array, Array], Any]) -> Timing:
    """Time `call(X, y)`, and then certify every solution that it gave, to a gap of 1e-10."""

    def judge(result: Any) -> float:
        solutions = [result] if isinstance(result, Solution) else getattr(result, "path_", result)
        certify = partial(
            validation.assert_optimal, name, problem.moments, problem.y, tol=1e-10, diagnose=False
        )
        return max(certify(solution.lam, solution).gap for solution in solutions)

    return here(f"sparseda {name.upper()} {what}", partial(call, problem.X, problem.y), judge)


def allow(mine: Timing, target: float, limit: float) -> float:
    """A peer's time: the limit asked for, or longer if it takes longer to settle the target."""
    return limit and max(limit, 1.1 * target * (mine.seconds or 0))


def path(shape: str, limit: float) -> Results:
    """The 100-λ DSDA path against every peer, and FSDA, SOS and ROAD against it."""
    problem = load(shape)
    (n, p), y = problem.X.shape, problem.response
    lams = fast.dsda.path(problem.X, problem.y).lams
    target = 10 if shape in ("prostate", "golub") else 5 if p > n else 2
    yield (mine := ours("dsda", "path", problem, fast.dsda.path))
    for name, most in (("fsda", 1.3), ("sos", 1.3), ("road", 1.5)):
        yield (other := ours(name, "path", problem, getattr(fast, name).path))
        yield within(f"{name.upper()} path over DSDA's", other, mine, most)
    if limit:  # it is compared with the peers alone
        yield (descent := ours("dsda", "descent", problem, partial(fast.dsda.path, polish=False)))
        limit = max(allow(mine, target, limit), allow(descent, 2, limit))

    X, alphas = np.asfortranarray(problem.X), lams / (2 * n)
    theirs = [
        forked(
            name,
            partial(peer, X, y, alphas),
            lambda r: problem.gap(lams, peers.on_grid(*r, alphas)),
            limit=limit,
        )
        if not limit or peers.warmed(name)
        else Timing(name, None, note="not installed")
        for name, peer in peers.PATHS.items()
    ]
    shared: dict[str, Any] = {"inputs": {"X": X, "y": y, "lams": alphas}, "judge": partial(problem.gap, lams)}
    theirs += [in_adelie(name, limit=limit, **shared) for name in ("adelie", "adelie tight")]
    theirs += [in_r(name, limit=limit, **shared) for name in ("glmnet", "glmnet tight")]
    yield from theirs
    exact = [t for t in theirs if (t.gap or 0) <= TIGHT]  # one that was stopped might have reached the gap
    if limit:
        cyclic = [t for t in exact if t.solver != "lars_path"]
        yield faster("polish=False against coordinate descent at 1e-8", descent, cyclic, 2)
    if n > p:
        yield faster("DSDA path against any peer", mine, theirs, 2)
        return
    yield faster("DSDA path against peers at 1e-8", mine, exact, target)
    yield faster("DSDA path against default peers", mine, (t for t in theirs if "tight" not in t.solver), 2)


def tuning_target(problem: Problem) -> int:
    """How many times as fast as cv.glmnet a tuned fit should be."""
    n, p = problem.X.shape
    return 10 if p >= 5000 or n >= 400 else 5


def tuning(shape: str, limit: float) -> Results:
    """`DSDA().fit` with ten folds, and the same on a grid that it must solve whole, as the peers do."""
    problem = load(shape)
    X, y, scale = np.asfortranarray(problem.X), problem.response, 2 * len(problem.y)
    lams = fast.dsda.path(problem.X, problem.y).lams
    yield (mine := ours("dsda", "fit", problem, CLASSIFIERS["dsda"](cv=problem.folds).fit))
    yield ours("dsda", "fit, whole grid", problem, CLASSIFIERS["dsda"](cv=problem.folds, lams=lams).fit)

    def judge(model: LassoCV) -> float:
        return problem.gap(np.array([model.alpha_ * scale]), model.coef_[None])

    target = tuning_target(problem)
    inputs = {"X": X, "y": y, "lams": lams / scale, "folds": _fold_ids(problem)}
    peer = in_r(
        "cv.glmnet", inputs=inputs, judge=partial(problem.gap, lams), limit=allow(mine, target, limit)
    )
    yield peer
    yield faster("DSDA fit against cv.glmnet", mine, [peer], target)
    model = LassoCV(alphas=lams / scale, cv=problem.folds, n_jobs=-1)
    peer = forked("LassoCV", partial(model.fit, X, y), judge, limit=allow(mine, 5, limit))
    yield peer
    yield faster("DSDA fit against LassoCV", mine, [peer], 5)


def centroids(shape: str, limit: float) -> Results:
    """Centroid paths with their predictions and model sizes, and ten-fold tuning."""
    problem = load(shape)
    lams = fast.pam.path(problem.X, problem.y).lams
    middle = lams[len(lams) // 2]
    inputs = {"X": problem.X, "y": problem.y, "lams": lams, "folds": _fold_ids(problem)}

    def predicted(name: str, X: Array, y: Array) -> Any:
        found = getattr(fast, name).path(X, y)
        _ = found.predict(X), found.sizes  # pamr.train gives both
        return found

    def nearest() -> Array:
        models = [NearestCentroid(shrink_threshold=lam).fit(problem.X, problem.y) for lam in lams]
        return [(model.predict(problem.X), model.deviations_) for model in models][len(lams) // 2][1]

    def judge(coef: Array) -> float | None:
        return _gap("pam", problem, middle)(coef) if coef.size else None

    calls: dict[str, Callable[..., Any]] = {
        "path": predicted,
        "fit": lambda name, X, y: CLASSIFIERS[name](cv=problem.folds, n_lams=100).fit(X, y),
    }
    for what, theirs in (("path", "pamr.train"), ("fit", "pamr.cv")):
        yield (mine := ours("pam", what, problem, partial(calls[what], "pam")))
        yield (peer := in_r(theirs, inputs=inputs, judge=judge, limit=allow(mine, 20, limit)))
        yield faster(f"PAM {what} against {theirs}", mine, [peer], 20)
        for name in ("alp", "ahp"):
            yield (other := ours(name, what, problem, partial(calls[what], name)))
            yield within(f"{name.upper()} {what} over PAM's", other, mine, 3)
    yield forked("NearestCentroid", nearest, judge, limit=limit)


def scoring(shape: str, limit: float) -> Results:
    """Multi-class SOS. sparseLDA is on CRAN only, so its 9 s for one λ is a fixed target."""
    problem = load(shape)
    yield (mine := ours("sos", "at λ = 20", problem, partial(fast.sos.solve, lam=20)))
    yield Check("SOS at λ = 20", mine.seconds, "s", 0.1, at_most=True)
    yield from _against_reference("sos", "at λ = 20", problem, 20, mine, 100, limit)
    yield (tuned := ours("sos", "fit", problem, CLASSIFIERS["sos"](cv=problem.folds).fit))
    yield Check("SOS fit with 10 folds", tuned.seconds, "s", 9, at_most=True)


def msda(shape: str, limit: float) -> Results:
    """MSDA on the data as stored, as R's msda takes them."""
    problem = real(shape)
    lams = fast.msda.lambda_max(problem.X, problem.y) * np.geomspace(1, 0.55, 100)
    yield (mine := ours("msda", "path", problem, partial(fast.msda.path, lams=lams)))
    yield Check("MSDA path to 0.55·λ_max", mine.seconds, "s", 0.25, at_most=True)


def lpd(shape: str, limit: float) -> Results:
    """LPD at the middle and at the end of its default path."""
    problem = load(shape)
    _, *lams = fast.lpd.path(problem.X, problem.y, n_lams=3).lams
    for what, lam in zip(("mid-path", "at the path's end"), lams, strict=True):
        yield (mine := ours("lpd", what, problem, partial(fast.lpd.solve, lam=lam)))
        yield from _against_reference("lpd", what, problem, lam, mine, 20, limit)


def small(shape: str, limit: float) -> Results:
    """One small solve, as the audits make by the thousand."""
    raw = synthetic(20, 50, 0.5)
    problem = Problem(raw.X - raw.X.mean(axis=0), raw.y)
    lam = 0.3 * fast.dsda.lambda_max(problem.X, problem.y)
    yield (mine := ours("dsda", "solve", problem, partial(fast.dsda.solve, lam=lam)))
    fit = partial(Lasso(alpha=lam / 40).fit, problem.X, problem.response)
    yield (peer := here("Lasso.fit", fit, lambda model: problem.gap(np.array([lam]), model.coef_[None])))
    yield faster("One DSDA solve against Lasso.fit", mine, [peer], 1)


def _against_reference(
    name: str, what: str, problem: Problem, lam: float, mine: Timing, target: float, limit: float
) -> Results:
    call = partial(getattr(reference, name).solve, problem.X, problem.y, lam)
    yield (
        peer := forked(f"reference {what}", call, _gap(name, problem, lam), limit=allow(mine, target, limit))
    )
    yield faster(f"{name.upper()} {what} against reference", mine, [peer], target)


def _gap(name: str, problem: Problem, lam: float) -> Judge:
    return lambda answer: (
        validation.certify(name, problem.moments, problem.y, lam, answer, diagnose=False).gap
    )


def _fold_ids(problem: Problem) -> Array:
    ids = np.empty(len(problem.y))
    for i, (_, test) in enumerate(problem.folds, start=1):
        ids[test] = i
    return ids
