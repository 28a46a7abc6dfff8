"""Workbooks, NumPy files, R files, damaged files and the size limits."""

import datetime
import gzip
import subprocess

import numpy as np
import openpyxl
import pytest

from sparseda import InputError
from sparseda.io import files, read

X = np.array([[1.5, 2, 3], [4, 5.25, 6], [7, 8, 9.5], [0.5, 1, 2]])
Y = ["b", "é", "b", "é"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbook(tmp_path):
    header = ["ID", 7157, datetime.datetime(2024, 3, 1), "g", "Class"]
    rows = [[101 + i, *x, Y[i]] for i, x in enumerate(X.tolist())]
    rows[1][2] = " 5.25"
    data = read(workbook(tmp_path / "A.XLSX", notes=[["Read me"]], data=[["Title"], [], header, *rows]))
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), Y)
    assert data.feature_names.tolist() == ["7157", "2024-03-01", "g"]
    assert data.sample_names.tolist() == ["101", "102", "103", "104"]


def test_sheets_are_chosen_by_name(tmp_path):
    genes = [["gene", *"pqrs"], *([f"g{j}", *x] for j, x in enumerate(X.T.tolist()))]
    key = [["sample", "status"], *zip("srqp", Y[::-1], strict=True)]
    path = workbook(tmp_path / "a.xlsx", genes=genes, key=key)
    with pytest.raises(InputError, match=r"a.xlsx:NAME with one of 'genes', 'key'"):
        read(path)
    data = read(f"{path}:Genes", labels=f"{path}:key")
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), Y)


def test_a_stray_cell_far_away_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="1,048,576 × 16,384 cells, and the limit"):
        read(tmp_path / "a.xlsx")


def test_npz(tmp_path):
    names = {"feature_names": list("aab"), "sample_names": list("pqrs")}
    np.savez(tmp_path / "a.npz", X=X.astype(np.float32), y=Y, patient=[1, 1, 2, 2], **names)
    data = read(tmp_path / "a.npz", groups="patient", drop=["b"])
    assert (data.X.tolist(), data.y.tolist(), data.groups.tolist()) == (X[:, :2].tolist(), Y, [1, 1, 2, 2])
    assert (data.feature_names.tolist(), data.sample_names.tolist()) == (list("aa"), list("pqrs"))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": X, "y": np.array(Y, dtype=object)}, "Python objects"),
        ({"X": X, "y": Y[:2]}, r"4 samples, but y has shape \(2,\)"),
        ({"X": X, "y": Y[:3]}, r"4 samples, but y has shape \(3,\)"),
        ({"X": X, "y": [0, 1, np.nan, 1]}, "entry 2 .*missing"),
        ({"X": np.where(X == 6, np.nan, X), "y": Y}, "NaN at row 1, column 2"),
        ({"X": X, "y": Y, "feature_names": ["a"]}, "3 features but 1 names"),
        ({"a": X, "b": X}, "several parts"),
        ({"y": Y}, "no matrix"),
    ],
)
def test_bad_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.npz")


R_SCRIPT = r"""
x <- matrix(c(1.5,4,7,.5, 2,5.25,8,1, 3,6,9.5,2), 4, dimnames=list(c("p","q","r","s"), c("g","h","g")))
y <- factor(c("b","\u00e9","b","\u00e9"), levels=c("\u00e9","unused","b"))
frame <- data.frame(x, class=y, check.names=FALSE)
saveRDS(frame, "frame.rds")
save(frame, file="frame.RData", compress="xz")
save(x, y, file="apart.rda", compress="bzip2")
save(x, y, file="ascii.rda", ascii=TRUE)
saveRDS(list(x=x, y=y), "list.rds", compress=FALSE, version=2)
saveRDS(list(x=t(unname(x)), y=y, geneid=colnames(x), samplelabels=rownames(x)), "pamr.rds")
saveRDS(list(x=t(x), y=rev(setNames(y, rownames(x)))), "named.rds")
saveRDS(list(x=frame[, 1:3] |> setNames(colnames(x)), y=y), "frame-and-vector.rds")
write.csv(frame, "write.csv"); write.csv2(frame, "write.csv2"); write.table(frame, "write.table")
expr <- t(x); pheno <- data.frame(age=4:1, status=rev(y), row.names=rev(rownames(x)))
save(expr, pheno, file="workspace.RData")
frame$class[2] <- NA; saveRDS(frame, "na.rds")
"""


@pytest.fixture(scope="module")
def from_r(rscript, tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    (folder / "make.R").write_text("invisible(Sys.setlocale('LC_CTYPE', 'C.UTF-8'))" + R_SCRIPT)
    subprocess.run([rscript, "make.R"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *("frame.rds", "frame.RData", "apart.rda", "ascii.rda", "list.rds", "pamr.rds", "named.rds"),
        *("frame-and-vector.rds", "write.csv", "write.csv2", "write.table", "workspace.RData:expr"),
    ],
)
def test_what_r_saves(from_r, name):
    key = ("status", from_r / "workspace.RData:pheno") if ":" in name else ()
    data = read(from_r / name, *key)
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), Y)
    assert (data.feature_names.tolist(), data.sample_names.tolist()) == (list("ghg"), list("pqrs"))


def test_a_missing_label_from_r(from_r):
    with pytest.raises(InputError, match=r"row 3, column 5 \('class'\): the label is missing"):
        read(from_r / "na.rds")


@pytest.mark.parametrize("start", [b"\x1f\x8b", b"PK\3\4", b"RDX3\nX\n", b"\x93NUMPY", b"\xd0\xcf\x11\xe0"])
def test_damaged_files(tmp_path, start):
    (tmp_path / "a").write_bytes(start + bytes(range(40)))
    with pytest.raises(InputError, match=r"damaged|\.xls"):
        read(tmp_path / "a")


def test_no_file(tmp_path):
    with pytest.raises(InputError, match=r"no file prostrate.*'prostate'"):
        read("prostrate")
    with pytest.raises(InputError, match="cannot read"):
        read(tmp_path)


def test_size_limits(tmp_path, monkeypatch):
    (tmp_path / "ragged.csv").write_text("1\n" * 5000 + "," * 5000)
    with pytest.raises(InputError, match="not a table"):
        read(tmp_path / "ragged.csv")
    monkeypatch.setattr(files, "ANY_RATIO_BYTES", 10**6)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"0," * 10**6))
    np.savez_compressed(tmp_path / "a.npz", X=np.zeros((500, 500)))
    for name in ("a.gz", "a.npz"):
        with pytest.raises(InputError, match="more than 1 MB, which is the limit for a packed file"):
            read(tmp_path / name)
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(InputError, match=r"which is the limit$"):
        read(tmp_path / "ragged.csv")
