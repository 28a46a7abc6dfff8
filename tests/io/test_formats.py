"""GEO's series matrices, GSEA's CLS files and Weka's ARFF files."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io.arff import loadarff

from sparseda import InputError
from sparseda.cli import main
from sparseda.io import read

SERIES = """\
!Series_title | "A study"

!Sample_title | "one" | "two" | "three" | "four"
!Sample_geo_accession | "GSM1" | "GSM2" | "GSM3" | "GSM4"
!Sample_source_name_ch1 | "gut" | "gut" | "skin" | "skin"
!Sample_characteristics_ch1 | "disease state: tumor" | "age: 61" | "batch: 2" | "disease state: normal"
!Sample_characteristics_ch1 | "age: 50.5" | "disease state: normal" | "disease state: tumor" | "age: 47"
!Sample_characteristics_ch1 | "batch: 1" | "batch: 1" | "age: 39" | ""
!Sample_characteristics_ch1 | "time: 10:30" | "" | "" | ""
!Sample_characteristics_ch2 | "age: 1" | "age: 2" | "age: 3" | "age: 4"
!series_matrix_table_begin
"ID_REF" | "GSM1" | "GSM2" | "GSM3" | "GSM4"
"1007_s_at" | 1.5 | 2.5 | 3.5 | 4.5
"117_at" | 5 | 6 | 7 | 8
!series_matrix_table_end
""".replace(" | ", "\t")
X, Y = [[1.5, 5], [2.5, 6], [3.5, 7], [4.5, 8]], ["tumor", "normal", "tumor", "normal"]
TABLE = "s1\ts2\ts3\ts4\nA\t1.5\t2.5\t3.5\t4.5\nnormal\t5\t6\t7\t8\n"
GCT = "#1.2\n2\t4\nName\tDescription\t" + TABLE.replace("\nA", "\nA\ta kinase").replace("normal", "B\tna")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="data"):
    Path(name).write_bytes(text.encode())
    return name


@pytest.mark.parametrize("groups", ["!Sample_source_name_ch1", "source_name_ch1"])
def test_characteristics_in_any_order(groups):
    data = read(saved(SERIES), "Disease State", groups=groups, covariates=["age", "age:ch2"])
    assert (data.X.tolist(), data.y.tolist(), data.groups.tolist()) == (X, Y, ["gut", "gut", "skin", "skin"])
    assert [values.tolist() for values in data.covariates.values()] == [[50.5, 61, 39, 47], [1, 2, 3, 4]]
    assert np.array_equal(data.batches["batch"], [1, 1, 2, np.nan], equal_nan=True)


def test_a_characteristic_that_some_samples_lack():
    with pytest.raises(InputError, match="label is missing for sample 'GSM2'"):
        read(saved(SERIES), "time")
    data = read("data", "time", only_labelled=True, drop="GSM3")
    assert (data.y.tolist(), data.unlabelled) == (["10:30"], ("GSM2", "GSM4"))


@pytest.mark.parametrize("flags", ["", "--label state", "--labels data"])
def test_the_keys_are_listed(flags):
    result = CliRunner().invoke(main, f"fit {saved(SERIES)} --out model {flags}")
    assert "'disease state', 'age', 'batch', 'time'" in " ".join(result.stderr.split())


@pytest.mark.parametrize("names", ["GSM4,GSM1", "four,one"])
def test_a_series_without_a_table_as_the_sheet(names):
    sheet = saved(SERIES[: SERIES.index('"1007_s_at"')] + "!series_matrix_table_end\n", "series")
    data = read(saved(f",{names}\nA,1,2\nB,3,4\n"), "disease state", sheet, covariates="age")
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 3], [2, 4]], ["normal", "tumor"])
    assert data.covariates["age"].tolist() == [47, 50.5]


@pytest.mark.parametrize(
    "text",
    [
        "4 2 1\n# tumor normal\n0 1 0 1\n",
        "4 2 1\n# normal tumor\ntumor normal tumor normal",
        "4\t2\t1\t\r\n#tumor\tnormal\t\t\r\n2\t1\t2\t1\r\n",
        "\ufeff4 2 1\n# tumor normal\nT N T N\n\n",
        "4 3 1\n# normal other tumor\n2 0 2 0\n",
    ],
)
@pytest.mark.parametrize("table", [GCT, TABLE, "a,b\n1.5,5\n2.5,6\n3.5,7\n4.5,8\n"])
def test_cls(text, table):
    data = read(saved(table), labels=saved(text, "y.cls"))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


def test_a_cls_file_that_gsea_and_genepattern_read_differently():
    saved("4 2 1\n# tumor normal\n1 0 1 0\n", "y.cls")
    with pytest.raises(InputError, match=r"y\.cls:NAME with one of '1=tumor', '0=tumor'"):
        read(saved(GCT), labels="y.cls")
    assert read("data", labels="y.cls:1=tumor").y.tolist() == Y
    data = read("data", labels="y.cls:0=tumor")
    assert (data.y.tolist(), data.annotations["Description"].tolist()) == (Y[::-1], ["a kinase", "na"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 2 1\n# a b\n0 1 0\n", "has 4 samples, but y.cls has 3 labels"),
        ("4 2 1\n# a b\n0 1 0\n", "announces 4 samples in 2 classes, but has 3 labels"),
        ("4 2 1\n# a b\n0 1 2 0\n", "of 3 kinds"),
        ("4 2 1\n# a\n0 1 1 0\n", "class names 'a'"),
        ("4 2 1\n# a b\nb c b c\n", "'b', 'c' do not fit"),
    ],
)
def test_bad_cls(text, message):
    with pytest.raises(InputError, match=message):
        read(saved(GCT), labels=saved(text, "y.cls"))


ARFF = """\
% A study's header
@RELATION 'my study'

@attribute 'gene, 5\\' end' NUMERIC
@ATTRIBUTE\t"g 2"\treal % a remark
@attribute note string
@attribute Class {'no tumor', tumor}
@data
"""
DENSE = "0,2.5,'a, b','no tumor'\n% more\n\n?, 0 ,\"50% {sure}\", tumor\n-1e3\t7\t?\ttumor % last\n"
SPARSE = "{1 2.5, 2 'a, b'}\n{0 ?, 3 tumor}\n{ 3 tumor,0 -1e3 , 1 7 }\n"


@pytest.mark.parametrize("body", [DENSE, SPARSE])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_arff(body, end):
    data = read(saved((ARFF + body).replace("\n", end)), missing=True)
    assert np.array_equal(data.X, [[0, 2.5], [np.nan, 0], [-1000, 7]], equal_nan=True)
    assert (data.y.tolist(), data.feature_names.tolist()) == (
        ["no tumor", "tumor", "tumor"],
        ["gene, 5' end", "g 2"],
    )


def test_arff_as_scipy_reads_it():
    values = np.random.default_rng(0).normal(size=(5, 3)).tolist()
    header = "@relation r\n" + "".join(f"@attribute {j} numeric\n" for j in (7157, 672, 43))
    rows = "".join(f"{a},{b},{c},{i % 2}\n" for i, (a, b, c) in enumerate(values))
    data = read(saved(f"{header}@attribute target {{0,1}}\n@data\n{rows}"), "target")
    assert np.c_[data.X, data.y].tolist() == [list(map(float, row)) for row in loadarff("data")[0]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0,2.5,", "0,", "line 9 has 3 values for 4 attributes"),
        ("'a, b','no tumor'", "'a, b','no tumor", "line 9: a quote is not closed"),
        (" % last", ", {5}", "line 13: an instance's weight"),
        ("note string", "bag relational", "line 6: .* is not a numeric"),
        ("@data", "", "lacks"),
        ("% more", "{4 1}", "line 10: .* up to 3"),
        ("% more", "{0 1, 0 2}", "distinct indices"),
        ("% more", "{0 1, 2}", "a sparse instance is"),
        ("% more", "", "row 3, column 1 .*a value is missing"),
    ],
)
def test_bad_arff(old, new, message):
    with pytest.raises(InputError, match=message):
        read(saved((ARFF + DENSE).replace(old, new)))
