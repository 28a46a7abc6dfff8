"""The inverse Cholesky factor, by both of its routes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sparseda.fast._group.factors import LARGEST_TO_SOLVE, inverse_factor


@pytest.mark.parametrize("order", [0, 1, LARGEST_TO_SOLVE, LARGEST_TO_SOLVE + 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_inverts_a_matrix_from_its_upper_triangle(order, dtype):
    rows = np.random.default_rng(0).standard_normal((order, 2 * order))
    matrix = rows @ rows.T + np.eye(order)
    root = inverse_factor(np.triu(matrix).astype(dtype, order="F"))
    assert root.dtype == dtype
    assert not np.tril(root, -1).any()
    assert_allclose(root.T @ matrix @ root, np.eye(order), atol=100 * np.finfo(dtype).eps)


def test_an_indefinite_matrix_has_none():
    assert inverse_factor(np.array([[1.0, 2.0], [2.0, 1.0]])) is None
