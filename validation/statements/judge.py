"""A statement's certificate, which compares an answer with the optimum that `reference.run` has checked.

The gap is the excess objective, over the larger of the objective's sizes at the optimum and at 0. Each
constraint's violation is relative to the size of its sides. Where the optimum is itself near 0 it gives no
sizes, so they also come from a solution in the middle of the path.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from sparseda.core.errors import InputError, NoSolutionError, SolverError
from sparseda.validation.certificates.declaration import Certifier, Layout
from sparseda.validation.certificates.evidence import CLEARLY_SELECTED, Answer, Evidence
from sparseda.validation.certificates.moments import EPS, Moments
from sparseda.validation.statements.mistakes import Mistakes, other_centring, other_order
from sparseda.validation.statements.path_end import ROUGH
from sparseda.validation.statements.solver import Solver
from sparseda.validation.statements.trial import Trial

_RESTS_ON_A_SOLVER = "this verdict rests on a solver: the optimum is Clarabel's, checked by reference.run"

# An answer may have been written out with 12 digits.
_PRINTING_ERROR = 1e-12

# The shares of λ_max at which to look for a typical solution. The later ones serve where small λ have none.
_TYPICAL_SHARES = (0.5, 0.75, 0.9)

# Below the typical λ the optimum has sizes of its own, and a typical solution's only keep them from being 0.
_WEIGHT_BELOW_TYPICAL = 1e-8


class SolverCertificate:
    """What stands in for the module of a certificate, for any statement."""

    def __init__(self, solver: Solver, mistakes: Mistakes) -> None:
        self.solver = solver
        self.CERTIFIER = Certifier(
            examine=self.examine,
            lambda_max=self.lambda_max,
            mistakes=(mistakes.no_intercept, other_centring, other_order),
            layout=self.layout,
            rough_lambda_max=self.rough_lambda_max,
            obstacle=self.obstacle,
            rule=None,
            with_ridge=mistakes.with_ridge,
        )

    def lambda_max(self, data: Moments, **options: Any) -> float:
        """The λ from which the solution no longer changes."""
        X, y = data.rows()
        return self.solver.lambda_max(X, y, **options)

    def rough_lambda_max(self, data: Moments, **options: Any) -> float:
        """The same to within a factor of two, from far fewer solves."""
        X, y = data.rows()
        return self.solver.find_lambda_max(X, y, options, ROUGH)

    def obstacle(self, data: Moments, lam: float, **options: Any) -> str | None:
        """Why the statement declines this input or Clarabel finds no optimum, or None if there is one."""
        X, y = data.rows()
        try:
            self.solver.solved(X, y, lam, options).optimum()
        except (NoSolutionError, SolverError) as error:
            return str(error)
        return None

    def layout(self, data: Moments, lam: float, **options: Any) -> Layout:
        """The layout of the answer variable. A fault in the statement is raised from here."""
        X, y = data.rows()
        return self.solver.solved(X, y, lam, options).layout

    def examine(self, data: Moments, lam: float, answer: Answer, tol: float, **options: Any) -> Evidence:
        """The evidence on the coefficients, and on any other variables that the answer holds.

        `layout` has already raised any fault on the problem asked. So one that is met here is on a
        neighbouring problem, and only rules that out.
        """
        try:
            with np.errstate(all="ignore"):
                evidence = self._examine(data, lam, answer, tol, options)
        except NoSolutionError as error:
            evidence = Evidence(
                np.inf, broken={"existence": np.inf}, cause=f"no answer can be right: {error}"
            )
        except (InputError, SolverError) as error:
            return Evidence(np.inf, gap_unresolved=True, notes=(f"Clarabel could not settle it: {error}",))
        return replace(evidence, notes=(_RESTS_ON_A_SOLVER,))

    def _examine(
        self, data: Moments, lam: float, answer: Answer, tol: float, options: dict[str, Any]
    ) -> Evidence:
        coef = answer["coef"]
        X, y = data.rows()
        solved = self.solver.solved(X, y, lam, options)
        optimum = solved.optimum()
        if coef.shape != solved.layout.shape:
            return Evidence(np.inf, broken={"shape": np.inf})

        stated = self.solver.stated(X, y, lam, options)
        given = [(stated.answer, coef.T if solved.layout.transposed else coef)]
        given += [(each, answer[name]) for name, each in stated.others_by_name.items() if name in answer]
        trial = Trial(stated, optimum.values, given, tol, _noise(data))
        evidence = trial.evidence()
        has_every_size = trial.cost_at_zero > 0 and not trial.constraints
        if not (evidence.passes(tol) or has_every_size):
            sizes_before = trial.sizes
            self._include_typical_sizes(trial, data, lam, options)
            if not np.array_equal(sizes_before, trial.sizes):
                evidence = trial.evidence()

        # An interior-point method selects all that any minimiser does, and leaves traces of the rest.
        effects = np.abs(optimum.solution.coef) * data.spread
        return replace(evidence, zeros=effects < CLEARLY_SELECTED * effects.max())

    def _include_typical_sizes(
        self, trial: Trial, data: Moments, lam: float, options: dict[str, Any]
    ) -> None:
        """Widen the trial's sizes to those at a solution in the middle of the path, if there is one."""
        X, y = data.rows()
        lambda_max = self.rough_lambda_max(data, **options)
        if lambda_max == 0:
            return
        for share in _TYPICAL_SHARES:
            typical_lam = share * lambda_max
            solved = self.solver.solved(X, y, typical_lam, options)
            if solved.has_optimum:
                typical = solved.optimum()
                weight = 1 if lam > typical_lam else _WEIGHT_BELOW_TYPICAL
                trial.widen(typical.values, typical.solution.objective, weight)
                return


def _noise(data: Moments) -> float:
    """The relative error in a sum over the data. A column's offset costs a few units in its last place."""
    offsets = (np.abs(data.center) / data.spread)[data.spread > 0]
    return _PRINTING_ERROR + 8 * EPS * offsets.max(initial=0)
