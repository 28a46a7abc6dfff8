"""PAM: min ½‖d − d̂‖² + λ·Σ_kj |d̂_kj|."""

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.certificates.centroids import Scores, other_scores, soft
from sparseda.validation.certificates.evidence import Answer, Evidence
from sparseda.validation.certificates.mistakes import other_divisor
from sparseda.validation.certificates.moments import Moments

MISTAKES = (other_scores, other_divisor)


def examine(data: Moments, lam: float, answer: Answer, tol: float) -> Evidence:
    scores = Scores(data)
    coef, best = scores.without_dust(answer["coef"]), soft(scores.d, lam)
    theirs, least = (scores.loss(x) + lam * np.abs(x).sum(axis=0) for x in (coef, best))
    return scores.evidence(coef, best, theirs - least, float(theirs.sum()), tol)


def lambda_max(data: Moments) -> float:
    return float(np.abs(Scores(data).d).max())


def implied(data: Moments, coef: Array) -> Array:
    return ((Scores(data).d - coef) * np.sign(coef))[np.abs(coef) > 1e-6 * np.abs(coef).max()]
