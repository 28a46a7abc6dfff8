"""PAM, exactly: min ½‖d − d̂‖² + λ·Σ_kj t_k·|d̂_kj|, whose one minimiser is |d̂_kj| = (|d_kj| − λt_k)₊."""

from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking import centroids
from sparseda.validation.proofs.checking.centroids import Score, positive_part
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import Number, rationals
from sparseda.validation.proofs.searching.hint import FindHint


def minimiser(data: ExactData, lam: fmpq, hint: FindHint, threshold_scale: Array) -> Minimiser:
    """The exact d̂. A closed form needs no hint."""
    thresholds = lam * rationals(threshold_scale)

    def shrunken_sizes(feature: int, scores: list[Score]) -> list[Number]:
        return [positive_part(score.size - cut) for score, cut in zip(scores, thresholds, strict=True)]

    return centroids.minimiser(data, shrunken_sizes)
