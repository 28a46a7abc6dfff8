"""Every command at its defaults on 2, 3 and 5 classes, and `fit --report` with each of its flags."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import error_rate, rows, run

from sparseda import fast, io, load_model
from sparseda.cli import COMMANDS, fit

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study(n_classes, n=30):
    """Positive values, in which class k has twice as much of gene k."""
    y = np.arange(n) % n_classes
    logs = np.random.default_rng(0).normal(6, 0.2, (n, 6)) + np.eye(6)[y]
    frame = pd.DataFrame(2**logs, [f"s{i}" for i in range(n)]).add_prefix("g")
    return frame.assign(label=np.array(list("abcde"))[y]).rename_axis("sample")


def test_every_command_that_takes_data_is_run_below():
    take_no_data = {"audit", "replay", "vectors", "show", "lessons"}
    assert set(COMMANDS) - take_no_data == {
        "fit",
        "predict",
        "pathways",
        "compare",
        "explore",
        "check",
        "prove",
        "reproduce",
    }


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_every_command_at_its_defaults(n_classes, monkeypatch):
    study(n_classes).to_csv("data.csv")
    assert error_rate(run("fit data.csv --out model")) < 0.2
    assert len(run("predict model data.csv").stdout.splitlines()) == 31
    assert "every answer is certified" in run("compare data.csv").stdout

    opened = []
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    monkeypatch.setattr("webbrowser.open", opened.append)
    run("explore data.csv")
    assert opened == [next(Path.cwd().glob("sparseda-*/explorer.html")).as_uri()]

    data = io.read("data.csv")
    np.save("answer.npy", fast.pam.solve(data.X, data.y, 1.0).coef)
    assert "optimal" in run("check pam data.csv answer.npy --lam 1").stdout
    assert "The only minimiser" in run("prove mgsda data.csv --lam 100").stdout

    Path("sets.gmt").write_text("shifted\t\tg0\tg1\nnull\t\tg5\n")
    if n_classes == 2:
        assert re.search(r"^shifted .*\nnull ", run("pathways data.csv sets.gmt").stdout, re.MULTILINE)
        run("reproduce data.csv --out figures")
    else:
        for command in ("pathways data.csv sets.gmt", "reproduce data.csv --out figures"):
            assert "two classes" in run(command, 2).stderr


# A value for each flag, with any other flag that it needs. Some runs take several, to save time.
RUNS = [
    "--cpm --log2 --offset 2 --impute knn --plot-format pdf --top 1 --seed 5 --jobs 1 --one-se",
    "--adjust dose --levels dose --force age --numeric age --sample-weight w --batch lane --priors uniform",
    "--groups pair --scoring gmean --no-calibrate --standardize --only-labelled --drop g5 --keep g4",
    "--n-features 2 --rows samples --id sample --decimal . --encoding latin-1",
    "--method pam --threshold-scale 1,2",
    "--method dsda --method road --weights weights.csv --ridge 0.5",
    "--method alp --weights unit --lam 1",
    "--method ahp --lam-gamma 0.1",
    "--method plda --rounds 5",
    "--method road --gamma 5",
    "--method tlda --cut 0.1",
    "--method fair --lam paper",
]
EVERY_RUN = (
    "--labels sheet.csv --label label --folds 2 --outer-folds 2 --repeats 1 --shuffles 1 --out m --report r"
)


def test_every_flag_of_fit_is_in_a_run():
    used = {*EVERY_RUN.split(), *" ".join(RUNS).split()}
    flags = [{*flag.opts, *flag.secondary_opts} for flag in fit.command.params if flag.name != "data"]
    assert [names for names in flags if names.isdisjoint(used)] == []


@pytest.mark.parametrize("flags", RUNS)
def test_a_report_with_each_flag(flags):
    frame = study(2, n=60)
    i = np.arange(len(frame))
    frame[["label"]].assign(dose=i % 3, age=40 + i, w=1 + i % 3, lane=i % 5 % 2, pair=i // 2).to_csv(
        "sheet.csv"
    )
    if "--impute" in flags:
        frame.iloc[3, 2] = np.nan
    frame.drop(columns="label").to_csv("data.csv")
    Path("weights.csv").write_text("".join(f"g{j},{1 + j % 2}\n" for j in range(6)))
    run(f"fit data.csv {EVERY_RUN} {flags}")
    model = load_model("m")
    classifier = model[-1] if "--log2" in flags else model
    assert [row[1] for row in rows("r/features.csv")[1:]] == [f"g{j}" for j in classifier.ranking()]
    page = Path("r/report.html").read_text(encoding="utf-8")
    assert "On samples that it had not seen" in page
    assert "could not be computed" not in page
