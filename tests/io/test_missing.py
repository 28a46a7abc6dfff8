"""Missing values: NaN if they are allowed, and otherwise an error that counts them."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sparseda import InputError
from sparseda.io import read

GENES, SAMPLES = [f"g{j}" for j in range(30)], [f"s{i}" for i in range(12)]
Y = ["a", "b"] * 6


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.Series(Y, SAMPLES, name="status").to_csv("key.csv")


def with_gaps(share, seed=0):
    random = np.random.default_rng(seed)
    values = np.where(random.random((12, 30)) < share, np.nan, random.normal(size=(12, 30)).round(3))
    return pd.DataFrame(values, SAMPLES, GENES)


def plain(frame, gap):
    frame.assign(status=Y).to_csv("data", index=False, na_rep=gap)
    return {"label": "status"}


def under_a_title(frame, gap):
    with open("data", "w") as file:
        file.write("Study;of;twelve\n" + frame.assign(status=Y).to_csv(na_rep=gap, sep=";", decimal=","))
    return {"label": "status"}


def headless(frame, gap):
    frame.assign(status=Y).to_csv("data", index=False, header=False, na_rep=gap)
    return {"label": "31"}


def by_gene(frame, gap):
    frame.T.assign(about="a kinase").to_csv("data", na_rep=gap, sep="\t")
    return {"labels": "key.csv"}


def parquet(frame, gap):
    frame.to_parquet("data")
    return {"labels": "key.csv"}


def npz(frame, gap):
    with open("data", "wb") as file:
        np.savez(file, X=frame, y=Y)
    return {}


@pytest.mark.parametrize("save", [plain, under_a_title, headless, by_gene, parquet, npz])
@pytest.mark.parametrize("share", [0.03, 0.3])
def test_gaps_do_not_change_the_layout(save, share):
    for seed, gap in enumerate(["", "NA", "", "?"]):
        arguments = save(frame := with_gaps(share, seed), gap)
        data = read("data", missing=True, **arguments)
        assert np.array_equal(data.X, frame, equal_nan=True)
        assert data.y.tolist() == Y
    gaps = frame.isna()
    counts = f"{gaps.sum().sum()} values .* {gaps.any().sum()} of 30 features and {gaps.T.any().sum()} of 12"
    with pytest.raises(InputError, match=f"{counts}.*--impute mean or --impute knn.*missing=True"):
        read("data", **arguments)


@pytest.mark.parametrize("gap", ["", "NA", "N/A", "#N/A", "NaN", "nan", "null", "?", "."])
def test_a_column_whose_sampled_rows_are_all_missing(gap):
    frame = with_gaps(0)
    frame.iloc[[0, 2, 3, 5, 6, 8, 11], 0] = np.nan
    data = read("data", missing=True, **plain(frame, gap))
    assert np.array_equal(data.X, frame, equal_nan=True)
    assert data.sample_names is None


@pytest.mark.parametrize("cell", ["n.d.", "inf", "-Inf"])
def test_text_and_infinity_are_still_errors(cell):
    frame = with_gaps(0.3).astype(object)
    frame.iloc[4, 2] = cell
    with pytest.raises(InputError, match=f"row 6, column 3 .*'{cell}' is not a finite number"):
        read("data", missing=True, **plain(frame, "NA"))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_arrays_may_have_nan_but_not_infinity(form):
    save = sparse.save_npz if form is sparse.csr_array else np.savez
    save("a.npz", form([[np.nan, 0], [1, 2]]))
    assert np.isnan(read("a.npz", missing=True).X[0, 0])
    save("a.npz", form([[np.nan, 0], [1, np.inf]]))
    with pytest.raises(InputError, match="infinity at row 1, column 1"):
        read("a.npz", missing=True)


def test_numbers_that_name_samples_may_have_gaps():
    frame = with_gaps(0).assign(patient_id=pd.array([1, 1, None, *range(2, 11)]))
    assert read("data", missing=True, **plain(frame, "")).ignored == ("patient_id",)


def test_a_model_sees_gaps_only_in_its_own_features():
    plain(frame := with_gaps(0.3), "")
    data = read("data", features=["g7", "g3"], missing=True)
    assert np.array_equal(data.X, frame[["g3", "g7"]], equal_nan=True)


def test_a_sample_with_gaps_under_rows_of_words_is_no_annotation():
    frame = with_gaps(0)
    frame.iloc[3, 1:] = np.nan
    frame.iloc[3, [1, 2, 3, 9, 10]] = 1.5
    words = pd.DataFrame({"Class": Y, "sex": Y, "site": Y}, SAMPLES)
    words.join(frame).T.to_csv("data", index_label="gene")
    assert np.array_equal(read("data", missing=True).X, frame, equal_nan=True)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("a\tb\ns1\tNA\tNA\ns2\t1.5\t2\ns3\t1.5\t2\n", [np.nan] * 2),
        (",0.5,,,\n" + "1.5,2,3,4,5\n" * 2, [np.nan, 0.5, np.nan, np.nan, np.nan]),
    ],
)
def test_a_first_row_that_is_mostly_missing_is_no_header_or_title(tmp_path, text, first):
    (tmp_path / "data").write_text(text)
    assert np.array_equal(read("data", missing=True).X[0], first, equal_nan=True)
