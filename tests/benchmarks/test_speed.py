"""The benchmarks judge fairly, stop a slow peer, and report a miss. Nothing here asserts a speed."""

import json
import time
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from sparseda import fast

ROOT = Path(__file__).parents[2]


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    names = "baseline", "jobs", "peers", "report", "run", "shapes", "timing"
    modules = SimpleNamespace(**{name: import_module(f"benchmarks.{name}") for name in names})
    monkeypatch.setattr(modules.timing, "BUDGET", 1e-6)
    return modules


def test_the_gap_is_zero_for_lars_and_bounds_a_worse_answer(bench):
    problem = bench.shapes.load("50x200-strong")
    X, y, path = problem.X, problem.response, fast.dsda.path(problem.X, problem.y)
    alphas = path.lams / (2 * len(y))
    coefs = bench.peers.on_grid(*bench.peers.PATHS["lars_path"](X, y, alphas), alphas)
    assert problem.gap(path.lams, coefs) < 1e-12
    worse = 0.9 * coefs
    objectives = ((y - worse @ X.T) ** 2).sum(axis=1) + path.lams * np.abs(worse).sum(axis=1)
    excess = (objectives - [solution.objective for solution in path]).max() / (y @ y)
    assert problem.gap(path.lams, worse) >= excess > 1e-4
    assert problem.gap(path.lams, coefs[:-1]) == np.inf


def test_an_uncertified_answer_of_ours_is_not_timed(bench):
    problem = bench.shapes.load("50x200-weak")
    with pytest.raises(AssertionError, match="DSDA"):
        bench.jobs.ours("dsda", "path", problem, fast.road.path)


def test_a_peer_is_stopped_or_reported_as_failed(bench):
    slow = bench.timing.forked("slow", lambda: time.sleep(600), float, limit=0.1)
    broken = bench.timing.forked("broken", lambda: 1 / 0, float, limit=60)
    assert (slow.stopped, slow.seconds, broken.seconds) == (True, 0.1, None)
    assert bench.timing.forked("fine", lambda: 0.25, float, limit=60).gap == 0.25
    check = bench.timing.faster("job", bench.timing.Timing("ours", 0.01), [slow, broken], 5)
    assert (check.verdict, bench.report.measured(check)) == ("met", "> 10× (without broken)")


def test_a_peer_that_is_slow_only_once_is_timed(bench, tmp_path):
    def call():
        if not (tmp_path / "warm").exists():
            (tmp_path / "warm").touch()
            time.sleep(600)
        return 0.25

    timing = bench.timing.forked("cold", call, float, limit=1)
    assert (timing.stopped, timing.gap) == (False, 0.25)


def test_a_baseline_is_compared_on_our_own_cells(bench):
    def row(ours, peer, memory):
        timings = [bench.timing.Timing("sparseda path", ours), bench.timing.Timing("celer", peer)]
        checks = [
            bench.timing.Check("Memory", memory, " of X", 1, True),
            bench.timing.Check("Gain", 2, "×", 1),
        ]
        return {"timings": list(map(asdict, timings)), "checks": list(map(asdict, checks))}

    ratios = bench.baseline.ratios([row(3, 1, 0.5), row(4, 1, 0.5)], [row(2, None, 1)])
    assert ratios == {"sparseda path": 1.5, "Memory": 0.5}


def test_a_miss_and_a_failure_reach_the_page(bench, tmp_path):
    ours, peer = bench.timing.Timing("sparseda DSDA path", 0.5, 0.0), bench.timing.Timing("celer", 1.5, 2e-5)
    checks = [asdict(bench.timing.faster("Path", ours, [peer], 5))]
    row = {
        "job": "path",
        "shape": "20000x500-weak",
        "timings": [asdict(ours), asdict(peer)],
        "checks": checks,
    }
    source, page = tmp_path / "results.json", tmp_path / "speed.md"
    source.write_text(json.dumps({"hardware": "", "software": "", "rows": [{**row, "error": "SolverError"}]}))
    page.write_text(f"Method\n\n{bench.report.MARK}\nstale")
    assert CliRunner().invoke(bench.report.main, [str(source), "--page", str(page)]).exit_code == 0
    text = page.read_text(encoding="utf-8")
    assert text.startswith("Method")
    assert "stale" not in text
    assert "| 20,000×500 weak | 3×, **missed** |" in text
    assert "| 500 ms (1e-16) | 1.5 s (2e-5) |" in text
    assert "failed on 20,000×500 weak, with SolverError" in text
    assert "celer" in (tmp_path / bench.report.FIGURE).read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_r_peers_solve_our_problems(bench, rscript, tmp_path):
    out = tmp_path / "results.json"
    for job in ("tuning", "centroids"):
        arguments = ["--job", job, "--shape", "50x200-weak", "--limit", "120", "--out", str(out)]
        assert CliRunner().invoke(bench.run.main, arguments).exit_code == 0
    timings = {t["solver"]: t for row in json.loads(out.read_text())["rows"] for t in row["timings"]}
    assert timings["cv.glmnet"]["gap"] < 1e-2
    assert timings["pamr.train"]["gap"] < 1e-10
    assert timings["pamr.cv"]["seconds"] is not None
