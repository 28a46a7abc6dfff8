"""A job that cannot fit in memory is refused, with its size."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from scipy import sparse

from sparseda import InputError, fast, pathway_test, reference
from sparseda.cli import main
from sparseda.core import memory
from sparseda.core.data import dense
from sparseda.fast._data.design import prepare

GIB = 2**30
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this limit")


@pytest.fixture
def room(monkeypatch):
    """room(n_bytes) leaves the process that much memory, and has even the smallest need checked."""

    def leave(n_bytes):
        monkeypatch.setattr(memory, "_LEAST_CHECKED_BYTES", 0)
        monkeypatch.setattr(memory, "_limits", lambda: [memory._Limit(n_bytes, 0, "this machine has")])

    return leave


def sample(n, p):
    return np.random.default_rng(0).standard_normal((n, p)), np.arange(n) % 2


def test_a_refusal_names_the_job_its_size_and_the_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "none")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB))
    memory.require_memory(GIB, "a small job")
    message = r"^a job needs about 64\.0 GiB of memory, but this machine has 64\.0 GiB, of which .* is left$"
    with pytest.raises(InputError, match=message):  # The process has taken some already.
        memory.require_memory(64 * GIB, "a job")


def test_a_small_job_never_asks_for_the_limits(monkeypatch):
    monkeypatch.setattr(memory, "_limits", lambda: pytest.fail("the limits were read"))
    fast.dsda.path(*sample(50, 2000), n_lams=3)


@on_linux
@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/job/step", {"job/memory.max": 2**20, "job/step/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/not/mounted", {"memory/memory.limit_in_bytes": 2**20}),
    ],
)
def test_a_containers_limit_counts(groups, files, monkeypatch, tmp_path):
    for name, text in {"groups": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "_GROUPS_FOLDER", tmp_path)
    with pytest.raises(InputError, match="container or cluster job is limited to 1 MiB"):
        memory.require_memory(GIB, "a job")


@on_linux
def test_a_limit_on_the_address_space_counts():
    program = """
import resource
from sparseda.core.memory import require_memory
resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
require_memory(2**29, "a job")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "(ulimit -v) is limited to 512 MiB" in done.stderr


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda X, y: dense(sparse.csc_array(X)), "making this sparse 400 × 300 matrix dense"),
        (lambda X, y: reference.dsda.solve(X, y, 1.0), "DSDA in cvxpy, on 400 rows and 300 columns,"),
        (lambda X, y: reference.pam.solve(X, y, 1.0), "PAM in cvxpy, on 400 rows and 300 columns,"),
        (lambda X, y: fast.dsda.solve(X, y, 0.0), r"brings in \d+ features"),
        (lambda X, y: prepare(X, y, "mgsda").scatter, "the scatter matrix of 300 features"),
        (lambda X, y: fast.mgsda.solve(sparse.csc_array(X[:290]), y[:290], 1e-3), r"brings in \d+ features"),
        (lambda X, y: fast.lpd.solve(X[:, :200], y, 0.0), "inverting the covariance of 200 features"),
        (lambda X, y: pathway_test(X, y, {"all": range(300)}), "a set's 300 columns"),
    ],
)
def test_each_large_allocation_is_checked(job, cause, room):
    room(700_000)
    with pytest.raises(InputError, match=f"{cause} needs about"):
        job(*sample(400, 300))


def test_no_penalty_is_refused_before_the_gram_matrix_is_formed(room):
    room(8 * 2**20)
    with pytest.raises(InputError, match="lam = 0 on 700 features needs about 11 MiB"):
        fast.dsda.solve(*sample(800, 700), 0.0)


def test_compare_is_refused_before_any_solve(room, monkeypatch):
    room(2**20)
    monkeypatch.setattr(fast.dsda, "solve", lambda *_: pytest.fail("a solve began"))
    result = CliRunner().invoke(main, ["compare", "breast_cancer"])
    assert result.exit_code == 2
    assert "needs about 7 MiB of memory" in result.stderr


@pytest.mark.parametrize("detail", ["", "Unable to allocate 7.45 GiB"])
def test_a_command_that_runs_out_of_memory_says_so_in_one_line(detail, monkeypatch):
    def exhaust(name):
        raise MemoryError(detail)

    monkeypatch.setattr("sparseda.cli.show.mathematics", exhaust)
    result = CliRunner().invoke(main, ["show"])
    assert result.exit_code == 2
    assert result.stderr.splitlines() == [f"Error: out of memory. {detail}".strip()]
