"""`--report` replaces only what an earlier report wrote, and finds out before it fits."""

import json
import shutil
from pathlib import Path

import pytest
from commands import run

from sparseda import io
from sparseda.cli.report_folder import RECORD

FIT = "fit wine --method pam --lam 1 --folds 2 --outer-folds 2 --repeats 1 --shuffles 0"


@pytest.fixture(scope="module")
def earlier_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    run([*FIT.split(), "--report", str(folder), "--out", str(folder / "model"), "--plot-format", "svg"])
    return folder


@pytest.fixture(autouse=True)
def report(earlier_report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(earlier_report, "r"))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def refusal(flags, folder):
    """The message of a run that must stop before it has read the data or changed a file."""
    before = contents(folder)
    result = run(f"{FIT} --report {folder} {flags}", 2)
    assert result.stdout == ""
    assert contents(folder) == before
    return result.stderr


def test_a_report_replaces_all_of_the_last_and_nothing_else(report):
    (report / "notes.txt").write_text("mine")
    (report / "roc.pdf").write_text("mine")
    run("fit wine --method pam --lam 99 --folds 2 --outer-folds 0 --report r")
    written = {"report.html", "features.csv", "fdr.csv", "samples.png"}
    assert set(contents(report)) == {*written, RECORD, "model", "notes.txt", "roc.pdf"}
    assert set(json.loads((report / RECORD).read_text())["sha256"]) == written


@pytest.mark.parametrize("name", ["features.csv", "tuning.csv", "roc.svg", "roc.png"])
def test_a_file_that_the_user_changed_or_added_is_kept(report, name):
    (report / name).write_text("mine")
    assert f"would replace or remove '{name}' in r" in refusal("", report)


def test_a_link_is_the_users_file(report):
    (report / "fdr.csv").rename("elsewhere.csv")
    (report / "fdr.csv").symlink_to("../elsewhere.csv")
    assert "'fdr.csv'" in refusal("", report)


def test_a_folder_with_no_record_is_left_alone(report):
    (report / RECORD).unlink()
    assert "earlier releases kept none" in refusal("", report)
    (report / RECORD).write_text("[1]")
    assert "is not a report's record" in refusal("", report)


def test_a_record_cannot_name_other_files(report):
    record = json.loads((report / RECORD).read_text())
    shutil.copy(report / "fdr.csv", "outside.csv")
    record["sha256"]["../outside.csv"] = record["sha256"]["fdr.csv"]
    (report / RECORD).write_text(json.dumps(record))
    run("fit wine --method pam --lam 99 --folds 2 --outer-folds 0 --report r")
    assert Path("outside.csv").exists()


def test_an_input_is_kept_although_a_report_wrote_it(report):
    result = run("fit breast_cancer --method dsda --weights r/features.csv --report r", 2)
    assert "r/features.csv is an input" in result.stderr


def test_a_file_of_weights_with_a_tables_name_is_kept():
    names = io.load("breast_cancer").feature_names
    weights = "".join(f"{name},{1 + j % 2}\n" for j, name in enumerate(names))
    folder = Path("mine")
    folder.mkdir()
    (folder / "features.csv").write_text(weights)
    methods = "--method fair --method dsda --repeats 1"
    result = run(f"fit breast_cancer {methods} --weights mine/features.csv --report mine", 2)
    assert "mine/features.csv is an input" in result.stderr
    assert contents(folder) == {"features.csv": weights.encode()}


def test_a_file_that_appears_during_the_fit_is_kept(report, monkeypatch):
    monkeypatch.setattr(
        "sparseda.cli.study.list_features", lambda *_: (report / "fdr.csv").write_text("mine")
    )
    assert "'fdr.csv'" in run("fit wine --method pam --lam 99 --folds 2 --outer-folds 0 --report r", 2).stderr
    assert (report / "fdr.csv").read_text() == "mine"


def test_a_report_with_a_file_of_weights(report):
    names = io.load("breast_cancer").feature_names
    Path("w.csv").write_text("".join(f"{name},{1 + j % 2}\n" for j, name in enumerate(names)))
    run("fit breast_cancer --method dsda --lam 999 --folds 2 --outer-folds 0 --weights w.csv --report r")
    assert "with weights as given" in (report / "report.html").read_text()


@pytest.mark.parametrize(
    "where",
    ["sparseda.report.study.assess", "sparseda.plots.heatmap", "sparseda.cli.study.save_model"],
)
def test_ctrl_c_leaves_the_earlier_model_and_report(report, monkeypatch, where):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    before = contents(report)
    monkeypatch.setattr(where, interrupt)
    run(f"{FIT} --method pam --lam 2 --out r/model --report r", 130)
    assert contents(report) == before
