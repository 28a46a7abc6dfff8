"""Write the results into docs/appendix/speed.md, with their figure: `python -m benchmarks.report`."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click
import matplotlib
from matplotlib.figure import Figure

from benchmarks.timing import Check, Timing
from sparseda.io.atomic import atomic

RESULTS = Path(__file__).with_name("results.json")
PAGE = Path(__file__).parents[1] / "docs" / "appendix" / "speed.md"
FIGURE = "../figures/speed.svg"
MARK = "<!-- The rest is written by benchmarks/report.py. -->"

_TITLES = {
    "path": "Paths",
    "tuning": "Tuning",
    "centroids": "Centroids",
    "grouped": "MGSDA's path",
    "grouped-tuning": "MGSDA's tuning",
    "defaults": "Every classifier at its defaults",
}  # the jobs with many shapes
_STYLES = {
    "sparseda DSDA path": ("black", "*"),
    "lars_path": ("#0072B2", "s"),
    "lasso_path": ("#56B4E9", "o"),
    "celer": ("#009E73", "^"),
    "skglm": ("#E69F00", "v"),
    "adelie": ("#CC79A7", "D"),
    "glmnet": ("#D55E00", "P"),
}
Row = dict[str, Any]


def number(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        return number(1000 * value, " ms")
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + (" s" if unit == "s" else unit)


def timing(one: Timing) -> str:
    """A time, and in brackets the gap reached."""
    if one.seconds is None:
        return one.note
    gap = "" if one.gap is None else f" ({max(one.gap, 1e-16):.0e})".replace("e-0", "e-")
    note = f" ({one.note})" if one.note else ""
    return "> " * one.stopped + number(one.seconds, "s") + gap + note


def measured(check: Check) -> str:
    if check.value is None:
        return "not measured"
    return "> " * check.bound + number(check.value, check.unit) + (f" ({check.note})" if check.note else "")


def tables(results: dict[str, Any]) -> Iterator[str]:
    """The paragraphs and tables of the page."""
    rows = results["rows"]
    verdicts = [Check(**check).verdict for row in rows for check in row["checks"]]
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts)))
    yield "## Results"
    yield f"- Hardware: {results['hardware']}.\n- Software: {results['software']}.\n- Targets: {counts}."
    for row in rows:
        if row["error"]:
            yield f"**The job `{row['job']}` failed on {_name(row)}, with {row['error']}.**"
    for job, title in _TITLES.items():
        if some := [row for row in rows if row["job"] == job]:
            yield f"### {title}"
            if job == "path":
                yield f"![Time against accuracy for the DSDA path, on each data set]({FIGURE})"
            checks = [[Check(**check) for check in row["checks"]] for row in some]
            yield _grid(some, [{f"{c.what}: {_target(c)}": _marked(c) for c in row} for row in checks])
            yield _grid(some, [{t["solver"]: timing(Timing(**t)) for t in row["timings"]} for row in some])
    if rest := [row for row in rows if row["job"] not in _TITLES]:
        yield "### Single jobs and scale"
        singles = [(_name(row), Check(**check)) for row in rest for check in row["checks"]]
        lines = ([check.what, name, _target(check), _marked(check)] for name, check in singles)
        yield _table(["job", "data", "target", "measured"], lines)
        lines = ([t["solver"], _name(row), timing(Timing(**t))] for row in rest for t in row["timings"])
        yield _table(["solver", "data", "time (gap)"], lines)


def figure(rows: list[Row]) -> Figure:
    """A panel for each data set. A line joins a peer's default to its tight setting."""
    across = min(len(rows), 4)
    down = -(-len(rows) // across)
    picture = Figure(figsize=(max(2.7 * across, 6), 2.4 * down + 1.1), layout="constrained")
    handles = {}
    for i, row in enumerate(rows):
        axes = picture.add_subplot(down, across, i + 1, xscale="log", yscale="log", title=_name(row))
        axes.axhline(1e-8, color="0.75", linestyle=":", zorder=0)
        for name, (colour, marker) in _STYLES.items():
            runs = [t for t in row["timings"] if t["solver"].removesuffix(" tight") == name]
            points = [(t["seconds"], min(max(t["gap"], 1e-16), 1)) for t in runs if t["gap"] is not None]
            if points:
                size = 11 if marker == "*" else 6
                style = {"color": colour, "marker": marker, "markersize": size, "linewidth": 1}
                (handles[name],) = axes.plot(*zip(*points, strict=True), **style)
        axes.set(ylim=(1e-17, 3), yticks=[1e-16, 1e-12, 1e-8, 1e-4, 1])
        low, high = axes.get_xlim()
        axes.set_xlim(low / 2.5, max(high * 1.5, low * 30))
        axes.tick_params(axis="x", which="minor", labelbottom=False)
    picture.supxlabel("seconds for 100 values of λ", fontsize=11)
    picture.supylabel("worst relative duality gap", fontsize=11)
    picture.legend(
        handles.values(), handles, loc="outside upper center", ncols=2 * across - 1 if across > 2 else 4
    )
    return picture


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path), default=RESULTS)
@click.option(
    "--page", type=click.Path(exists=True, path_type=Path), default=PAGE, help="The page to rewrite."
)
def main(source: Path, page: Path) -> None:
    """Rewrite the generated part of the page from the results file SOURCE."""
    results = json.loads(source.read_text())
    method = page.read_text(encoding="utf-8").partition(MARK)[0]
    if paths := [row for row in results["rows"] if row["job"] == "path"]:
        (page.parent / FIGURE).parent.mkdir(exist_ok=True)
        settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "speed"}
        with matplotlib.rc_context(settings), atomic(page.parent / FIGURE) as file:
            figure(paths).savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    with atomic(page) as file:
        file.write((method + "\n\n".join([MARK, *tables(results)]) + "\n").encode())


def _name(row: Row) -> str:
    size, _, strength = row["shape"].partition("-")
    if strength[:1].isdigit():
        n_classes, _, kind = strength.partition("-")
        strength = f"{kind} ({n_classes} classes)".strip()
    return (
        f"{'×'.join(f'{int(k):,}' for k in size.split('x'))} {strength}".strip()
        if size[0].isdigit()
        else size
    )


def _target(check: Check) -> str:
    return f"{'≤' if check.at_most else '≥'} {number(check.target, check.unit)}"


def _marked(check: Check) -> str:
    suffix = {"met": ", met", "not settled": ", not settled", "missed": ", **missed**"}.get(check.verdict, "")
    return measured(check) + suffix


def _grid(rows: list[Row], cells: list[dict[str, str]]) -> str:
    """A line for each data set, and a column for each key of `cells`."""
    keys = list(dict.fromkeys(key for line in cells for key in line))
    lines = (
        [_name(row), *(line.get(key, "") for key in keys)] for row, line in zip(rows, cells, strict=True)
    )
    return _table(["data", *keys], lines)


def _table(header: list[str], lines: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


if __name__ == "__main__":
    main()
