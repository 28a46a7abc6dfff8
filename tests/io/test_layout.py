"""Columns that look like measurements and are not, and the reverse."""

import numpy as np
import pandas as pd
import pytest
from samples import sample

from sparseda.io import read

X, Y = sample((6, 6), 4)
NAMES = [f"s{i}" for i in range(12)]
FRAME = pd.DataFrame(X, columns=["TP53", "MYC", "EGFR", "KRAS"])


def saved(frame, folder, **arguments):
    frame.to_csv(folder / "data.csv", index=False)
    return read(folder / "data.csv", **arguments)


@pytest.mark.parametrize("id_column", [None, "sample"])
@pytest.mark.parametrize(
    "numbers", [np.arange(1, 13), np.arange(101, 113), [f"{3 * i:04}" for i in range(12)]]
)
def test_a_numbering_beside_the_names_is_no_feature(tmp_path, numbers, id_column):
    frame = pd.concat([pd.DataFrame({"Tube": numbers, "sample": NAMES}), FRAME.assign(y=Y)], axis=1)
    data = saved(frame, tmp_path, id_column=id_column)
    assert (data.X.tolist(), data.sample_names.tolist(), data.ignored) == (X.tolist(), NAMES, ("Tube",))


def test_a_measurement_called_index_is_a_feature(tmp_path):
    assert saved(FRAME.rename(columns={"EGFR": "Index"}).assign(y=Y), tmp_path).X.tolist() == X.tolist()


def by_gene(**notes):
    return pd.concat(
        [pd.DataFrame({"gene": FRAME.columns, **notes}), pd.DataFrame(X.T, columns=NAMES)], axis=1
    )


def test_numbers_that_describe_genes_are_no_samples(tmp_path):
    frame = by_gene(Entrez=[7157, 4609, 1956, 3845], Length=[900, 850, 1200, 400])
    data = saved(frame, tmp_path, features=FRAME.columns)
    assert (data.X.tolist(), data.sample_names.tolist()) == (X.tolist(), NAMES)


def test_a_class_row_may_be_blank_under_a_description(tmp_path):
    frame = by_gene(Symbol=FRAME.columns)
    classes = pd.DataFrame([["class", "", *np.array(["normal", "tumor"])[Y]]], columns=frame.columns)
    data = saved(pd.concat([classes, frame]), tmp_path, label="class")
    assert (data.X.tolist(), (data.y == "tumor").tolist()) == (X.tolist(), (Y == 1).tolist())
