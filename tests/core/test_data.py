import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from samples import sample

from sparseda import InputError
from sparseda.core import options
from sparseda.core.data import checked, labels, unscanned
from sparseda.core.formulations import formulation
from sparseda.core.solution import StoredPath


@pytest.mark.parametrize(
    "y",
    [
        ["b", "a", "b"],
        [True, False, True],
        [1.0, -1.0, 1.0],
        np.array([[7], [2], [7]]),
        pd.Categorical(["b", "a", "b"], categories=["z", "b", "a"]),
    ],
)
def test_labels_of_any_kind_become_positions_in_sorted_order(y):
    _, codes, counts = labels(y)
    assert (codes.tolist(), counts.tolist()) == ([1, 0, 1], [1, 2])


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, " "])
def test_a_missing_label_is_named(gap):
    with pytest.raises(InputError, match="missing label at row 2"):
        labels(["a", "b", gap, "a"])


def test_labels_with_no_order_are_refused():
    with pytest.raises(InputError, match="int and str"):
        labels(["a", 1, "a"])


@pytest.mark.parametrize(
    ("cell", "said"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "1e"), ("x", "'x'")]
)
def test_a_bad_cell_is_named_by_row_and_column(cell, said):
    X, y = sample(p=3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).astype(object)
    frame.iloc[4, 1] = cell
    with pytest.raises(InputError, match=f"{said}.* at row 4, column 1 \\('b'\\)"):
        checked(frame, y, "dsda")


def test_a_masked_cell_is_missing():
    X, y = sample(p=3)
    with pytest.raises(InputError, match="NaN at row 0, column 0"):
        checked(np.ma.masked_equal(X, X[0, 0]), y, "dsda")


def test_float32_is_neither_copied_nor_locked_for_its_owner():
    X, y = sample()
    X = X.astype(np.float32)
    data = unscanned(X, y, "dsda")
    assert np.shares_memory(data.X, X)
    assert X.flags.writeable
    assert not data.X.flags.writeable


def test_a_huge_sparse_matrix_is_refused_with_its_dense_size():
    with pytest.raises(InputError, match=r"745\.1 GiB"):
        checked(scipy.sparse.csr_array((1000, 10**8)), np.arange(1000) % 2, "dsda")


@pytest.mark.parametrize("lam", [-1, np.nan, np.inf, "big", None, [1, 2]])
def test_a_bad_penalty_is_refused(lam):
    with pytest.raises(InputError, match="lam must be"):
        options.nonnegative(lam)


def test_an_unknown_name_or_option_lists_the_known_ones():
    with pytest.raises(InputError, match="dsda, fsda"):
        formulation("lda")
    with pytest.raises(InputError, match="no option 'gamma'; its options are: weights, ridge"):
        formulation("SOS").filled({"gamma": 1})


def test_a_stored_path_is_a_sequence_of_dense_solutions():
    values = np.array([[0.0, 0, 0], [2, 0, -1]])
    path = StoredPath(np.array([2.0, 1]), 5, np.array([4, 0, 1]), values, objective=[9, 8])
    assert [solution.coef.tolist() for solution in path] == [[0, 0, 0, 0, 0], [0, -1, 0, 0, 2]]
    assert (path[-1].objective, path[1:][0].lam) == (8, 1)
    assert (path.features.tolist(), path.sizes.tolist()) == ([1, 4], [0, 2])
    assert path.coefs([4, 3]).tolist() == [[0, 0], [2, 0]]
