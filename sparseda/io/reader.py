"""The one reader."""

import os
from pathlib import Path

import numpy as np

from sparseda.core.data import Array
from sparseda.io.dataset import Dataset
from sparseda.io.named import NAMED_SETS, load

Source = str | os.PathLike[str]


def read(source: Source, label: str | None = None, labels: Source | None = None) -> Dataset:
    """A named set, or the data in a file."""
    if isinstance(source, str) and source.lower() in NAMED_SETS and not os.path.isfile(source):
        return load(source)
    with np.load(source) as arrays:
        names = (label or "y", "feature_names", "sample_names", "is_test")
        return Dataset(arrays["X"], *(arrays.get(name) for name in names))


def read_array(path: Source) -> dict[str, Array]:
    """The arrays of an answer by name, "coef" among them."""
    if (suffix := Path(path).suffix.lower()) == ".npz":
        return dict(np.load(path))
    return {"coef": np.load(path) if suffix == ".npy" else np.loadtxt(path, delimiter=",")}
