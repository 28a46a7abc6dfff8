"""Answers as solvers write them."""

import numpy as np
import pytest

from sparseda import InputError
from sparseda.io import read_array


@pytest.mark.parametrize(
    "text",
    [
        "0\n1.5\n-2\n",
        "0,1.5,-2\n",
        "0;1,5;-2\n",
        "0.0e+00 1.5e+00 -2.0e+00\n",
        "coef\n0\n1.5\n-2\n",
        '"","x"\n"1",0\n"2",1.5\n"3",-2\n',
        '"x"\n"1" 0\n"2" 1.5\n"3" -2\n',
        '"x"\n"c" -2\n"a" 0\n"b" 1.5\n',
        ",0\n0,0\n1,1.5\n2,-2\n",
        "gene,coef\nc,-2\na,0\nb,1.5\n",
        '"","gene","coef"\n"1","c",-2\n"2","b",1.5\n',
        "c,a,b\n-2,0,1.5\n",
        "c,-2\na,0\nb,1.5\n",
        "gene,coef\nc,-2\nb,1.5\n",
        "c,b\n-2,1.5\n",
        "a\n0\n1.5\n-2\n",
    ],
)
def test_vectors(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert read_array(tmp_path / "a.csv", ["a", "b", "c"])["coef"].tolist() == [0, 1.5, -2]


def test_matrices_intercepts_and_nan(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("nan,0,2\n-Inf,NA,3\n")
    np.testing.assert_equal(read_array(path), {"coef": [[np.nan, 0, 2], [-np.inf, np.nan, 3]]})
    path.write_text('"","s0"\n"(Intercept)",7\n"b",2\n"a",1\n')
    np.testing.assert_equal(read_array(path, ["a", "b"]), {"intercept": 7, "coef": [1, 2]})
    path.write_text("gene,coef\na,1\nz,2\n")
    with pytest.raises(InputError, match="the data lack: 'z'"):
        read_array(path, ["a", "b"])
    path.write_text("0\n1\nx\n")
    with pytest.raises(InputError, match="row 3, column 1: 'x'"):
        read_array(path)


def test_numpy_files(tmp_path):
    np.save(tmp_path / "a.npy", [[1.0, 2.0]])
    np.savez(tmp_path / "a.npz", coef=[1.0], theta=[2.0])
    np.savez(tmp_path / "b.npz", beta=[1.0], theta=[2.0])
    assert read_array(tmp_path / "a.npy")["coef"].tolist() == [[1, 2]]
    assert read_array(tmp_path / "a.npz") == {"coef": 1, "theta": 2}
    assert read_array(f"{tmp_path}/b.npz:beta")["coef"] == 1
    with pytest.raises(InputError, match="no array called 'coef'"):
        read_array(tmp_path / "b.npz")
