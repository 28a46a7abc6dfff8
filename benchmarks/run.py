"""Run the benchmarks: `python -m benchmarks.run`, from the top of the checkout. See the manual's Speed."""

import json
import os
import platform
import subprocess
import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import click
from threadpoolctl import threadpool_info

from benchmarks import (
    baseline,
    cited,
    counts,
    defaults,
    explorer,
    grouped,
    jobs,
    limits,
    report,
    shapes,
    sized,
    study,
)
from benchmarks.timing import Check, Timing
from sparseda.io.atomic import atomic

JOBS: dict[str, tuple[Callable[[str, float], jobs.Results], tuple[str, ...]]] = {
    "path": (jobs.path, shapes.TWO_CLASS),
    "tuning": (jobs.tuning, (*shapes.TWO_CLASS, *shapes.TUNING_TWO_CLASS, *shapes.FRESH_TWO_CLASS)),
    "centroids": (jobs.centroids, shapes.ANY_CLASSES),
    "grouped": (grouped.path, (*shapes.MANY_CLASSES, *shapes.UNSEEN)),
    "grouped-tuning": (
        grouped.tuning,
        (*shapes.MANY_CLASSES, *shapes.UNSEEN, *shapes.TUNING_MANY_CLASSES, *shapes.FRESH_MANY_CLASSES),
    ),
    "scoring": (jobs.scoring, ("srbct",)),
    "msda": (jobs.msda, ("srbct",)),
    "lpd": (jobs.lpd, ("prostate",)),
    "defaults": (defaults.fits, defaults.SHAPES),
    "sized": (sized.twenty_features, ("20000x30000",)),
    "explore": (explorer.explore, ("1000x6000-2", "1000x6000-4")),
    "counts": (counts.tuning, ("100000x20000",)),
    "cited": (cited.cited, ("prostate",)),
    "fdr": (study.fdr, ("prostate", "srbct")),
    "subsamples": (study.subsamples, ("prostate",)),
    "small": (jobs.small, ("20x50",)),
    "startup": (limits.startup, ("20x50",)),
    "files": (limits.files, ("200x50000-weak",)),
    "memory": (limits.memory, ("500x500000",)),
    "growth": (limits.growth, ("200x50000",)),
    "interrupt": (limits.interrupt, ("1000x20000-strong",)),
}
ROWS = [(job, shape) for job, (_, its_shapes) in JOBS.items() for shape in its_shapes]
_PACKAGES = {"sparseda", "numpy", "numba", "scikit-learn", "celer", "skglm", "pandas", "highspy"}
_VERSIONS = {
    "SPARSEDA_ADELIE": ("-c", "from importlib.metadata import version; print('adelie', version('adelie'))"),
    "SPARSEDA_RSCRIPT": ("-e", "for (p in c('glmnet', 'pamr')) cat(p, format(packageVersion(p)), '\\n')"),
}


@click.command(context_settings={"show_default": True})
@click.option("--job", "only_jobs", type=click.Choice(list(JOBS)), multiple=True, help="Only these jobs.")
@click.option(
    "--shape",
    "only_shapes",
    type=click.Choice(sorted({shape for _, shape in ROWS})),
    multiple=True,
    help="Only these data.",
)
@click.option("--limit", default=3.0, help="Seconds that a peer may take; more if its target needs more.")
@click.option("--out", type=click.Path(path_type=Path), default=report.RESULTS, help="The results file.")
@click.option(
    "--baseline", "checkout", type=click.Path(exists=True, path_type=Path), help="A checkout to compare with."
)
def main(
    only_jobs: tuple[str, ...], only_shapes: tuple[str, ...], limit: float, out: Path, checkout: Path | None
) -> None:
    """Time sparseda and its peers. Each finished row replaces that row in the results file."""
    warnings.simplefilter("ignore")  # a peer's failure to converge shows in its gap
    chosen = [
        (job, shape)
        for job, shape in ROWS
        if job in (only_jobs or JOBS) and shape in (only_shapes or [shape])
    ]
    if not chosen:
        raise click.UsageError("none of those jobs runs on those shapes")
    rows = (
        {(row["job"], row["shape"]): row for row in json.loads(out.read_text())["rows"]}
        if out.exists()
        else {}
    )
    setting, failed = _setting(), False
    other = checkout and baseline.Baseline(checkout)
    for job, shape in chosen:
        rows[job, shape] = row = measure(job, shape, limit)
        failed |= bool(row["error"])
        if other:
            failed |= not other.keeps_up(row, partial(measure, job, shape, 0))
        results = {"version": 1, **setting, "rows": [rows[key] for key in ROWS if key in rows]}
        with atomic(out) as file:
            file.write(json.dumps(results, indent=1).encode() + b"\n")
    raise SystemExit(failed)


def measure(job: str, shape: str, limit: float) -> dict[str, Any]:
    """One job on one shape. An error, such as an answer of ours that is not certified, is recorded."""
    row: dict[str, Any] = {"job": job, "shape": shape, "timings": [], "checks": [], "error": None}
    click.echo(f"{job} on {shape}")
    start = time.perf_counter()
    try:
        for result in JOBS[job][0](shape, limit):
            if isinstance(result, Timing):
                row["timings"].append(asdict(result))
                click.echo(f"    {result.solver}: {report.timing(result)}")
            elif isinstance(result, Check):
                row["checks"].append(asdict(result))
                click.echo(f"  {result.verdict}: {result.what}, {report.measured(result)}")
    except Exception as error:
        traceback.print_exc()
        row["error"] = type(error).__name__
    click.echo(f"  ({time.perf_counter() - start:.0f} s)")
    return row


def _setting() -> dict[str, str]:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    processor = names[0].partition(":")[2].strip() if names else platform.processor()
    threads = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
    versions = sorted({f"{d.name} {d.version}" for d in metadata.distributions() if d.name in _PACKAGES})
    for variable, arguments in _VERSIONS.items():
        if interpreter := os.environ.get(variable):
            lines = subprocess.run([interpreter, *arguments], capture_output=True, text=True).stdout
            versions += map(str.strip, lines.splitlines())
    return {
        "hardware": f"{processor}, {os.cpu_count()} cores, BLAS threads: {threads}, {platform.system()}",
        "software": ", ".join([f"Python {platform.python_version()}", *versions]),
    }


if __name__ == "__main__":
    main()
