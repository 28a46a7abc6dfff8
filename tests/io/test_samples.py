"""Covariates, batches, annotations and samples without a class, wherever they are kept."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sparseda import InputError
from sparseda.cli.data import labelled
from sparseda.io import read

SAMPLES, Y = [f"s{i}" for i in range(8)], ["a", "b"] * 4
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 12)), SAMPLES).add_prefix("g")
SHEET = pd.DataFrame(
    {"status": Y, "age": np.arange(8) + 40.5, "sex": list("MFFMMFFM"), "Batch_ID": [1, 2] * 2 + [3] * 4},
    SAMPLES,
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def in_columns(sheet):
    sheet.join(FRAME).to_csv("data", sep=";", decimal=",")


def in_rows(sheet):
    FRAME.join(sheet).T.to_csv("data", index_label="gene")


def in_parquet(sheet):
    FRAME.join(sheet).to_parquet("data")


def in_a_sheet(sheet):
    FRAME.T.to_csv("data")
    sheet[::-1].to_csv("sheet")
    return "sheet"


def in_a_parquet_sheet(sheet):
    FRAME.T.to_parquet("data")
    sheet[::-1].to_parquet("sheet")
    return "sheet"


def in_both(sheet):
    FRAME.join(sheet).to_csv("data")
    sheet.to_csv("sheet")
    return "sheet"


def in_arrays(sheet):
    arrays = {
        name: cells if cells.dtype.kind in "if" else list(cells.fillna("")) for name, cells in sheet.items()
    }
    with open("data", "wb") as file:
        np.savez(file, X=FRAME, feature_names=list(FRAME), sample_names=SAMPLES, **arrays)


def in_the_matrix(sheet):
    frame, words = FRAME.join(sheet.select_dtypes("number")), sheet.select_dtypes(exclude="number")
    arrays = {name: list(cells.fillna("")) for name, cells in words.items()}
    with open("data", "wb") as file:
        np.savez(file, X=frame, feature_names=list(frame), sample_names=SAMPLES, **arrays)


everywhere = pytest.mark.parametrize(
    "save",
    [in_columns, in_rows, in_parquet, in_a_sheet, in_a_parquet_sheet, in_both, in_arrays, in_the_matrix],
)


def lists(columns):
    return {name: values.tolist() for name, values in columns.items()}


@everywhere
def test_covariates_and_batches_are_no_features(save):
    data = read("data", "status", save(SHEET), covariates=["AGE", "sex"])
    assert (data.X.tolist(), data.y.tolist()) == (FRAME.to_numpy().tolist(), Y)
    assert lists(data.covariates) == {"AGE": list(SHEET.age), "sex": list(SHEET.sex)}
    assert (lists(data.batches), data.annotations) == ({"Batch_ID": list(SHEET.Batch_ID)}, {})
    assert data.sample_names.tolist() == SAMPLES


@everywhere
def test_new_samples_have_covariates_and_no_class(save):
    sheet = save(SHEET[["Batch_ID", "sex"]])
    data = read("data", labels=sheet, covariates="batch_id", features=list(FRAME), missing=True)
    assert (data.X.tolist(), data.y, data.batches) == (FRAME.to_numpy().tolist(), None, {})
    assert lists(data.covariates) == {"batch_id": list(SHEET.Batch_ID)}
    assert data.covariates["batch_id"].dtype == np.float64


@everywhere
def test_a_missing_covariate_is_an_error_and_a_missing_batch_is_not(save):
    sheet = save(SHEET.assign(age=SHEET.age.drop("s5"), Batch_ID=SHEET.Batch_ID.drop("s2")))
    with pytest.raises(InputError, match=r"'age' is missing.* for sample 's5'"):
        read("data", "status", sheet, covariates=["age"], missing=True)
    batch = read("data", "status", sheet, missing=True).batches["Batch_ID"]
    assert np.array_equal(batch, [1, 2, np.nan, 2, 3, 3, 3, 3], equal_nan=True)
    with pytest.raises(InputError, match="no column 'weight'"):
        read("data", "status", sheet, covariates=["weight"], missing=True)


@everywhere
def test_samples_without_a_class_are_left_out_on_request(save):
    sheet = save(SHEET.assign(status=SHEET.status.drop("s1"), age=SHEET.age.drop("s1")))
    with pytest.raises(InputError, match=r"label is missing.* 's1'.*--only-labelled"):
        read("data", "status", sheet, missing=True)
    data = read("data", "status", sheet, groups="sex", covariates=["age"], only_labelled=True)
    rest = FRAME.join(SHEET).drop("s1")
    assert (data.unlabelled, data.sample_names.tolist()) == (("s1",), list(rest.index))
    assert data.X.tolist() == rest[FRAME.columns].to_numpy().tolist()
    found = (data.y, data.covariates["age"], data.groups, data.batches["Batch_ID"])
    assert [values.tolist() for values in found] == [list(rest[name]) for name in SHEET]


@pytest.mark.parametrize("cell", ["about 60", "inf", "#DIV/0!"])
def test_one_bad_cell_does_not_turn_a_measurement_into_levels(cell):
    sheet = in_a_sheet(SHEET.assign(age=[cell, *SHEET.age[1:]], Batch_ID=[*"1122333", "3b"]))
    assert read("data", "status", sheet, covariates="Batch_ID").covariates["Batch_ID"][-1] == "3b"
    with pytest.raises(InputError, match=f"row 9, column 3 .*'{cell}' is not a number"):
        read("data", "status", sheet, covariates="age")


def test_a_sheet_that_leaves_samples_out():
    FRAME.assign(g3=FRAME.g3.drop("s0")).T.to_csv("data")
    SHEET.drop(["s0", "s6"]).to_csv("sheet")
    with pytest.raises(InputError, match=r"no row for 2 of the 8 .*--only-labelled"):
        read("data", "status", "sheet")
    data = read("data", "status", "sheet", only_labelled=True)
    assert (data.X.tolist(), data.unlabelled) == (FRAME.drop(["s0", "s6"]).to_numpy().tolist(), ("s0", "s6"))
    FRAME.assign(g3=FRAME.g3.drop("s7")).T.to_csv("data")
    with pytest.raises(InputError, match=r"row 5 \('g3'\), column 9: a value is missing"):
        read("data", "status", "sheet", only_labelled=True)


@pytest.mark.parametrize("header", ["batch", "Plate", "run", "seq_lane", "Centre", "site no.", "ChipID"])
def test_codes_are_a_feature_only_if_kept_or_known_to_a_model(header):
    pd.concat([SHEET.Batch_ID.rename(header), FRAME.assign(y=Y)], axis=1).to_csv("data", index=False)
    data = read("data")
    assert (data.X.shape, data.sample_names, data.ignored) == ((8, 12), None, (header,))
    assert list(data.batches) == [header]
    for data in (read("data", keep=header), read("data", features=[header, "g1"])):
        assert (data.feature_names[0], data.batches) == (header, {})


def test_genes_with_the_names_of_batches_are_features():
    counts = [5, 80, 80, 31, 7, 150, 12, 0]
    FRAME.assign(CHIP=counts, run=counts, RUNX1=[1, 2] * 4, Site=[0.5, 1.5] * 4, y=Y).to_csv("data")
    assert (read("data").X.shape, read("data").batches) == ((8, 16), {})


def test_a_sheet_of_covariates_beside_the_datas_own_classes():
    FRAME.assign(y=[-1, 1] * 4).to_csv("data")
    SHEET[["age", "Batch_ID"]].to_csv("sheet")
    for label in ("y", None):
        data = read("data", label, "sheet", covariates=["age"])
        assert (data.X.shape, data.y.tolist(), list(data.batches)) == ((8, 12), [-1, 1] * 4, ["Batch_ID"])


def test_the_class_is_no_covariate():
    with pytest.raises(InputError, match="cannot also be a covariate"):
        read("data", "status", in_a_sheet(SHEET), covariates="Status")


def test_a_batch_that_nobody_asked_for_stops_nothing():
    FRAME.to_csv("data")
    pd.concat([SHEET.assign(lane=1), SHEET.assign(lane=2)]).assign(site="x").to_csv("sheet")
    assert list(read("data", "status", "sheet").batches) == ["Batch_ID", "site"]
    with pytest.raises(InputError, match="'s0' is labelled '1', '2'"):
        read("data", "status", "sheet", covariates=["lane"])


def test_annotations_keep_in_step():
    Path("data").write_text(
        "gene,Symbol,Description,s1,s2\nClass,,,a,b\ne1,TP53,na,1,2\ne2,,na,3,4\ne3,MYC,na,5,6\ne4,A,na,7,8\n"
    )
    data = read("data", drop="e4")
    assert lists(data.annotations) == {"Symbol": ["TP53", "", "MYC"]}
    assert lists(data.without(["e2"]).annotations) == {"Symbol": ["TP53", "MYC"]}


def test_the_commands_say_what_was_left_out(capsys):
    in_columns(SHEET.assign(status=SHEET.status.drop("s1")))
    labelled("data", label="status", only_labelled=True)
    said = capsys.readouterr().err
    assert "Taken for batches: 'Batch_ID'." in said
    assert "--keep NAME" in said
    assert "1 of 8 samples: 's1'" in said


@everywhere
@pytest.mark.parametrize("header", ["USUBJID", "bcr_patient_barcode", "case_id"])
def test_every_other_column_that_repeats_is_unused(save, header):
    patients = list("ppqqrrss")
    data = read("data", "status", save(SHEET.assign(**{header: patients})), covariates=["age", "sex"])
    assert lists(data.unused) == {"Batch_ID": list(SHEET.Batch_ID), header: patients}
    assert data.sample_names.tolist() == SAMPLES


def test_a_declared_category_of_digits_is_text():
    in_parquet(SHEET.assign(leiden=pd.Categorical([0, 1, 2, 10] * 2)))
    assert (
        read("data", "status", covariates="leiden").covariates["leiden"].tolist() == ["0", "1", "2", "10"] * 2
    )


def test_unnamed_samples_keep_their_row_numbers():
    Path("data").write_text("class,g1,g2\na,0.5,1.5\n,2.5,3.5\nb,4.5,5.5\n")
    assert read("data", only_labelled=True).sample_names.tolist() == ["1", "3"]
