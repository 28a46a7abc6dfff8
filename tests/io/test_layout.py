"""Columns that look like measurements and are not, and the reverse."""

import numpy as np
import pandas as pd
import pytest
from samples import sample

from sparseda import InputError
from sparseda.io import read
from sparseda.io.names import align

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


def written(folder, text, name="data.tsv"):
    (folder / name).write_text(text.replace(" | ", "\t"))
    return folder / name


@pytest.mark.parametrize("header", ["Index", "cases", "donor"])
def test_a_first_column_of_fractions_is_a_feature(tmp_path, header):
    data = read(written(tmp_path, f"{header},g1,class\n0.31,1.5,a\n0.7,2.5,b\n"))
    assert (data.X.tolist(), data.sample_names, data.ignored) == ([[0.31, 1.5], [0.7, 2.5]], None, ())


@pytest.mark.parametrize(
    ("header", "cells"), [("cases", [12, 40, 7]), ("donor", [0, 1, 1]), ("y", [0, 1, 1])]
)
def test_whole_numbers_that_may_be_either_are_a_question(tmp_path, header, cells):
    path = written(tmp_path, f"{header},g1,status\n" + "".join(f"{cell},1.5,a\n" for cell in cells))
    with pytest.raises(InputError, match=f"--id '{header}'.*--keep '{header}'.*--drop '{header}'"):
        read(path, "status")
    assert read(path, "status", keep=header).X[:, 0].tolist() == cells
    assert (
        read(path, "status", drop=header).X.shape == read(path, "status", id_column=header).X.shape == (3, 1)
    )


@pytest.mark.parametrize("header", ["Index", "id", "Sample ID"])
def test_numbers_taken_for_names_are_listed(tmp_path, header):
    data = read(written(tmp_path, f"{header},g1,class\n7,1.5,a\n8,2.5,b\n"))
    assert (data.X.tolist(), data.sample_names.tolist(), data.ignored) == (
        [[1.5], [2.5]],
        ["7", "8"],
        (header,),
    )


GENES, VALUES = "A | 1.5 | 2.5 | 3.5\nB | 4 | 5 | 6\n", [[1.5, 4], [2.5, 5], [3.5, 6]]
SHEET = "sample,status\ns1,a\ns2,b\ns3,a\n"


@pytest.fixture(params=[True, False], ids=["with labels", "without"])
def labels(request, tmp_path):
    return written(tmp_path, SHEET, "sheet.csv") if request.param else None


def test_geo_series_matrix(tmp_path, labels):
    text = (
        '!Series_title | "A study"\n\n!Sample_geo_accession | "s1" | "s2" | "s3"\n'
        '!Sample_taxid_ch1 | "9606" | "9606" | "9606"\n!series_matrix_table_begin\n'
        f'"ID_REF" | "s1" | "s2" | "s3"\n{GENES}!series_matrix_table_end\n'
    )
    data = read(written(tmp_path, text), labels=labels)
    assert (data.X.tolist(), data.feature_names.tolist()) == (VALUES, ["A", "B"])
    assert data.ignored == ("!Sample_geo_accession", "!Sample_taxid_ch1")


@pytest.mark.parametrize("name", ["__no_feature", "__too_low_aQual", "N_unmapped", "N_noFeature"])
def test_reads_of_no_gene(tmp_path, labels, name):
    path = written(tmp_path, f" | s1 | s2 | s3\n{GENES}{name} | 900 | 10 | 900\n")
    data = read(path, labels=labels)
    assert (data.X.tolist(), data.ignored) == (VALUES, (name,))
    assert (
        read(path, labels=labels, keep=name).X.shape
        == read(path, features=["A", "B", name]).X.shape
        == (3, 3)
    )


@pytest.mark.parametrize("row", ["Label | 0 | 1 | 0", "Class | a | b | a"])
def test_a_row_of_classes(tmp_path, labels, row):
    data = read(written(tmp_path, f"Sample | s1 | s2 | s3\n{row}\n{GENES}"), labels=labels)
    assert (data.X.tolist(), data.y[0] == data.y[2] != data.y[1]) == (VALUES, True)
    assert data.ignored == ((row[:5],) if labels else ())


@pytest.mark.parametrize("description", ["", "NA", "na", '"two\nlines, a\ttab"', 'the 3" end'])
def test_gct(tmp_path, labels, description):
    genes = GENES.replace("A", "A | {0}").replace("B", "B | {0}").format(description)
    data = read(written(tmp_path, f"#1.2\n2 | 3\nName | Description | s1 | s2 | s3\n{genes}"), labels=labels)
    assert (data.X.tolist(), data.feature_names.tolist(), data.ignored) == (
        VALUES,
        ["A", "B"],
        ("Description",),
    )


@pytest.mark.parametrize("last", ['3 prime"', "plain"])
def test_stray_quotes_lose_no_row(tmp_path, last):
    text = f'gene | about | s1 | s2\nA | "5 prime | 1 | 2\nB | plain | 3 | 4\nC | {last} | 5 | 6\n'
    with pytest.raises(InputError, match="row 2: a quote before '5 prime"):
        read(written(tmp_path, text))


def test_numeric_gene_ids_saved_as_floats(tmp_path):
    genes = ["21652", "7157"]
    for text in (" | 7157.0 | 21652.0\ns1 | 1.5 | 2.5\n", "x | s1\n7157.0 | 1.5\n21652.0 | 2.5\n"):
        data = read(written(tmp_path, text), features=genes)
        assert data.X[:, align(genes, [0, 1], data.feature_names.tolist())].tolist() == [[2.5, 1.5]]


@pytest.mark.parametrize(
    ("corner", "genes"), [("index", ["7157", "672"]), ("", ["101.05", "233.1"]), ("Gen", ["TP53", "TP53"])]
)
def test_features_in_rows_keep_names_of_any_kind(tmp_path, corner, genes):
    text = f"{corner} | s1 | s2 | s3\n" + GENES.replace("A", genes[0]).replace("B", genes[1])
    data = read(written(tmp_path, text), labels=written(tmp_path, SHEET, "sheet.csv"))
    assert (data.X.tolist(), data.feature_names.tolist(), data.ignored) == (VALUES, genes, ())
