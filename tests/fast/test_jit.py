"""The kernels' cache lies outside the package, and mends itself."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from sparseda import fast
from sparseda.fast._common.jit import kernel, kernels_digest

PROGRAM = """
from sparseda.fast._common.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""

NOTICE = "sparseda is compiling its solvers for their first use, which can take ten seconds or more.\n"


def finished(folder, program, **variables):
    (folder / "program.py").write_text(program)
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run([sys.executable, folder / "program.py"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def run(folder, **variables):
    return finished(folder, PROGRAM, **variables).stdout.split()


@pytest.mark.slow
def test_compiling_is_announced_once_and_only_for_our_kernels(tmp_path):
    program = PROGRAM + "double(0.5)\nimport numba\nnumba.njit(lambda: 1)()\n"
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert finished(tmp_path, program, **cache).stderr == NOTICE
    assert finished(tmp_path, program, **cache).stderr == ""


@pytest.mark.slow
def test_the_notice_can_be_silenced(tmp_path):
    program = 'import logging\nlogging.getLogger("sparseda").setLevel("ERROR")\n' + PROGRAM
    assert finished(tmp_path, program, NUMBA_CACHE_DIR=str(tmp_path / "cache")).stderr == ""


@pytest.mark.slow
def test_the_notice_is_not_taken_for_a_candidates_output(tmp_path):
    program = """
from sparseda.fast._common.jit import kernel
from sparseda.validation.protocol.capture import captured

with captured() as read:
    print(kernel(lambda x: 2 * x)(21))
print(repr(read()))
"""
    done = finished(tmp_path, program, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert (done.stdout, done.stderr) == ("'42\\n'\n", NOTICE)


@pytest.mark.slow
def test_a_damaged_cache_is_rebuilt(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert run(tmp_path, **cache) == ["42", "0"]
    for pattern, kept in (("*.nbi", 0), ("*.nbi", 60), ("*.nbc", 500)):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[:kept])
        assert run(tmp_path, **cache) == ["42", "0"]
    assert run(tmp_path, **cache) == ["42", "1"]


def test_with_no_writable_cache_nothing_is_kept(tmp_path):
    assert run(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "program.py" / "cache")) == ["42", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_nothing_is_kept_inside_the_package():
    kept = Path(kernel(lambda x: x).stats.cache_path)
    assert not kept.is_relative_to(Path(__file__).parent)
    assert not kept.is_relative_to(Path(fast.__file__).resolve().parent)


def test_the_cache_is_named_after_the_kernels_whatever_their_line_endings(tmp_path):
    def digest(name, source):
        (tmp_path / name).write_bytes(source.encode())
        return kernels_digest(tmp_path)

    original = digest("program.py", PROGRAM)
    assert digest("no_kernels.py", "x = 1\n") == original
    assert digest("program.py", PROGRAM.replace("\n", "\r\n")) == original
    assert digest("program.py", PROGRAM.replace("2 * x", "3 * x").replace("\n", "\r\n")) != original
