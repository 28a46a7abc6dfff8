"""What every command does with its output."""

import csv
import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from sparseda import InputError
from sparseda.cli import main
from sparseda.cli.output import check_outputs, table, write_csv
from sparseda.io.atomic import atomic, together


@pytest.mark.parametrize(
    "words", ["compare wine --method pam", "fit wine --method pam --lam 1", "show sos", "fit --help"]
)
@pytest.mark.slow
def test_a_narrow_code_page_is_no_failure(words):
    command = [sys.executable, "-m", "sparseda", *words.split()]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert "λ" in done.stdout.decode()


def test_a_crash_does_not_read_as_a_failed_check(monkeypatch):
    monkeypatch.setattr("sparseda.cli.show.mathematics", lambda name: 1 / 0)
    result = CliRunner().invoke(main, ["show"])
    assert (result.exit_code, "ZeroDivisionError" in result.stderr) == (2, True)


@pytest.mark.parametrize("name", ["x\r=2+2", "x\n=2+2", "x\r\n", 'x",=2+2'])
def test_a_name_stays_one_cell(name, tmp_path):
    write_csv([[name, 1], [2, name]], tmp_path / "t.csv")
    with open(tmp_path / "t.csv", newline="") as file:
        assert list(csv.reader(file)) == [[name, "1"], ["2", name]]
    assert len(table([[name, 1]]).splitlines()) == 1


def test_ctrl_c_waits_until_all_files_are_in_place(tmp_path, monkeypatch):
    def replace(*paths, real=os.replace):
        real(*paths)
        signal.raise_signal(signal.SIGINT)

    def write():
        with together(stale=[tmp_path / "a", tmp_path / "old"]):
            for name in "ab":
                with atomic(tmp_path / name) as file:
                    file.write(b"new")

    (tmp_path / "old").touch()
    monkeypatch.setattr(os, "replace", replace)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write()
    signal.signal(signal.SIGINT, handler)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"a": b"new", "b": b"new"}


TERMINATED = """
import os, signal, sys
from sparseda.io.atomic import atomic, together

def replace_then_terminate(*paths, replace=os.replace):
    replace(*paths)
    signal.raise_signal(signal.SIGTERM)

os.replace = replace_then_terminate
with together():
    for name in "ab":
        with atomic(name) as file:
            file.write(b"new")
    if sys.argv[1] == "writing":
        signal.raise_signal(signal.SIGTERM)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("moment", "content"), [("writing", b"old"), ("renaming", b"new")])
def test_sigterm_leaves_the_old_files_or_the_new_and_no_draft(tmp_path, moment, content):
    for name in "ab":
        (tmp_path / name).write_bytes(b"old")
    done = subprocess.run([sys.executable, "-c", TERMINATED, moment], cwd=tmp_path)
    assert done.returncode == -signal.SIGTERM
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"a": content, "b": content}


@pytest.mark.parametrize("source", ["run:GSM2", "run/GSM2_matrix.mtx"])
def test_no_file_of_a_10x_folder_is_overwritten(source, tmp_path):
    (tmp_path / "run").mkdir()
    for name in ("matrix.mtx", "features.tsv", "barcodes.tsv"):
        (tmp_path / "run" / f"GSM2_{name}").touch()
    with pytest.raises(InputError, match="is an input"):
        check_outputs([tmp_path / "run" / "GSM2_barcodes.tsv"], [f"{tmp_path}/{source}"])


def test_after_ctrl_c_the_process_cleans_up_but_unloads_nothing():
    program = """
import atexit
from sparseda import cli
from sparseda.cli import show

def interrupted(name):
    atexit.register(print, "cleaned up")
    raise KeyboardInterrupt

atexit.register(print, "too late")
show.mathematics = interrupted
cli.main()
"""
    done = subprocess.run([sys.executable, "-c", program, "show"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "cleaned up\n", "\nInterrupted.\n")


@pytest.mark.slow
@pytest.mark.parametrize("afterwards", ["while True: pass", "raise RuntimeError('no compiled object yet')"])
def test_a_ctrl_c_that_lands_in_a_finaliser_is_not_lost(afterwards):
    program = f"""
import signal
from sparseda import cli
from sparseda.cli import show

class Finalised:
    def __del__(self):
        raise KeyboardInterrupt

def work(name):
    Finalised()
    {afterwards}

signal.signal(signal.SIGINT, signal.default_int_handler)
show.mathematics = work
cli.main()
"""
    done = subprocess.run([sys.executable, "-c", program, "show"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 130
    assert done.stderr.startswith("\nInterrupted.\n")
