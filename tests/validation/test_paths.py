"""A path in an array is read rightly even if its shape does not say which axis is for λ."""

import numpy as np
import pytest
from samples import sample

from sparseda import fast
from sparseda.validation import certify

SQUARE = [("dsda", (9, 14), 6), ("pam", (9, 14, 7), 6), ("pam", (9, 14, 7), 3)]


def path_in_an_array(name, X, y, lams, lam_axis):
    return np.stack([getattr(fast, name).solve(X, y, lam).coef for lam in lams], axis=lam_axis)


@pytest.mark.parametrize("lam_axis", [0, -1])
@pytest.mark.parametrize(("name", "counts", "n_lams"), SQUARE)
def test_a_path_whose_axes_are_of_one_length(name, counts, n_lams, lam_axis):
    X, y = sample(counts, p=6)
    lams = getattr(fast, name).lambda_max(X, y) * np.geomspace(0.4, 0.05, n_lams)
    assert certify(name, X, y, lams, path_in_an_array(name, X, y, lams, lam_axis)).ok

    doubled = certify(name, X, y, lams, path_in_an_array(name, X, y, 2 * lams, lam_axis))
    assert "2 times the λ given" in doubled.diagnosis
