"""`sparseda reproduce`: the figures of Mai & Zou (2012), and the checks behind them."""

from pathlib import Path
from typing import Any

import click
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from sparseda import io
from sparseda.cli.data import data_argument
from sparseda.cli.output import check_outputs
from sparseda.core.data import Array, dense
from sparseda.io.atomic import atomic, together
from sparseda.plots.style import COLORS, feature_names
from sparseda.validation.theorems import reproduction
from sparseda.validation.theorems.reproduction import Panel

MARKERS = "os^Dv<>ph*"  # one for each curve, in five colours and two line styles

# For each formulation that a theorem ties to DSDA: the file, the x axis, and the two panels' titles.
FIGURES = {
    "fsda": (
        "figure1",
        r"$\tilde\lambda = \lambda/(n c_1)$",
        [r"DSDA, normalised: $\beta(\lambda)/c_1$", r"FSDA: $\beta(\tilde\lambda)$"],
    ),
    "sos": (
        "figure2",
        r"$\lambda$",
        [r"DSDA, rescaled: $\sqrt{\pi_1\pi_2}\,\beta(\lambda/\sqrt{\pi_1\pi_2})$", r"SOS: $\beta(\lambda)$"],
    ),
}


@click.command()
@data_argument(default="prostate")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Where the figures go.",
)
@click.option(
    "--format",
    "suffix",
    type=click.Choice(["svg", "png", "pdf"], case_sensitive=False),
    default="svg",
    show_default=True,
    help="The figures' file type.",
)
def command(dataset: io.Dataset, out: Path, suffix: str) -> None:
    """Redraw Figures 1 and 2 of Mai & Zou (2012), and check the theorems and the supplement's λ_max.

    DATA is prostate by default, which takes a few minutes and adds PAM's result on SRBCT. Any two-class
    file will do, and breast_cancer needs no download. Exits with 1 if a check fails.
    """
    X, y, typed = dense(dataset.X), dataset.y, click.get_current_context().params
    paths = {name: out / f"{stem}.{suffix}" for name, (stem, *_) in FIGURES.items()}
    check_outputs(list(paths.values()), [typed["data"], typed["labels"]], out)
    Z = reproduction.standardized(X, y)
    published = typed["data"].lower() == "prostate"
    srbct = [reproduction.check_srbct(io.load("srbct"))] if published else []
    out.mkdir(parents=True, exist_ok=True)
    console, stderr = Console(markup=False, emoji=False, highlight=False), Console(stderr=True)
    console.print(
        f"{len(X):,} samples, {X.shape[1]:,} features; {reproduction.N_MARKERS} values of λ a panel"
    )
    with Progress(console=stderr, transient=True, disable=not stderr.is_terminal) as progress:
        task = progress.add_task("Solving in cvxpy", total=3 * reproduction.N_MARKERS)
        pairs = reproduction.panels(Z, y, lambda: progress.advance(task))
    checks = [check for name, pair in pairs.items() for check in reproduction.check_theorem(Z, name, pair)]
    checks += [reproduction.check_lambda_max(X, y, name) for name in reproduction.SUPPLEMENT] + srbct

    table = Table("check", "measured", "result", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for check in checks:
        table.add_row(
            check.claim, check.measured, "ok" if check.ok else "FAILED", style=None if check.ok else "red"
        )
    console.print("", table, "")
    console.print(
        f"A difference is a share of the largest coefficient, and may be {reproduction.TOLERANCE:g}."
    )
    curves = pairs["sos"][0].lines
    sizes = np.abs(curves.coefs(curves.features)).sum(axis=0)
    shown = curves.features[np.argsort(-sizes, kind="stable")[: len(MARKERS)]]
    labels = feature_names(dataset.feature_names, shown)
    with together():
        for name, (_, axis, titles) in FIGURES.items():
            with atomic(paths[name]) as file:
                _figure(pairs[name], axis, titles, shown, labels).savefig(file, format=suffix, dpi=200)
    for path in paths.values():
        console.print(f"Wrote {path}", soft_wrap=True)
    if not all(check.ok for check in checks):
        raise click.exceptions.Exit(1)


def _figure(
    pair: tuple[Panel, Panel], axis: str, titles: list[str], shown: Array, labels: list[str]
) -> Figure:
    styles: list[dict[str, Any]] = [
        {"color": COLORS[i % 5], "linestyle": "-" if i < 5 else "--", "marker": MARKERS[i], "mfc": "white"}
        for i in range(len(shown))
    ]
    figure = Figure(figsize=(10, 4.2), layout="constrained", facecolor="white")
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    for ax, (lines, markers), title in zip(axes, pair, titles, strict=True):
        for style, line, points in zip(styles, lines.coefs(shown).T, markers.coefs(shown).T, strict=True):
            ax.plot(lines.lams, line, **style | {"marker": "none"})
            ax.plot(markers.lams, points, markersize=5, **style | {"linestyle": "none"})
        ax.set(xscale="log", xlabel=axis, title=title)
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter="")
    axes[0].set_ylabel("coefficient")
    handles = [Line2D([], [], **style) for style in styles]
    legend = figure.legend(handles, [" "] * len(handles), loc="outside right center", frameon=False)
    legend.set_title("lines: fast\nmarkers: reference")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    return figure
