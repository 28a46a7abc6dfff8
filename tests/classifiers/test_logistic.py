"""The calibration's Newton method, which starts each λ from the answer at the last."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sparseda.classifiers.tuning.calibration import fit_calibration


@pytest.mark.parametrize("n", [40, 10**6])
@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_the_answer_at_one_lam_does_not_depend_on_the_last(n_classes, n):
    rng = np.random.default_rng(n_classes)
    y = np.arange(40) % n_classes
    is_own = np.arange(n_classes)[:, None] == y
    # Neighbouring λ are unlike: reversed, useless or perfect, and with one class up to 10¹¹ times plainer.
    signals = rng.choice([-5, 0, 1, 30], size=(200, 1, 1))
    evidence = rng.standard_normal((200, n_classes, 40)) + signals * is_own
    evidence[::2, 0] += 10 * is_own[0] - 5
    evidence[::2, 0] *= 10.0 ** rng.integers(12, size=(100, 1))
    others = (y, np.ones(40), rng.dirichlet(np.ones(n_classes)), n)

    slopes, offsets = fit_calibration(evidence, *others)
    alone = [fit_calibration(one[None], *others) for one in evidence]
    assert_allclose(slopes, [slope[0] for slope, _ in alone], rtol=1e-7)
    assert_allclose(offsets, [offset[0] for _, offset in alone], atol=1e-7)
    assert 0 < np.mean(offsets.any(axis=1)) < 1  # Some mislead, and some do not.
