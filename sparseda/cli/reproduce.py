"""`sparseda reproduce`: the figures of Mai & Zou (2012), and the checks behind them."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from sparseda import io
from sparseda.cli.data import data_argument
from sparseda.cli.output import check_outputs, progress_bar
from sparseda.core.data import Array, dense
from sparseda.core.text import table
from sparseda.io.atomic import atomic, together
from sparseda.plots.style import COLORS, feature_names
from sparseda.validation.theorems import reproduction
from sparseda.validation.theorems.reproduction import Check, PanelPair

MARKERS = "os^Dv<>ph*"  # one for each curve that is drawn
_N_COLORS = 5  # The first five curves are solid, and the rest are dashed in the same colours.


class Caption(NamedTuple):
    """What names a figure and its parts."""

    file_stem: str
    x_label: str
    panel_titles: tuple[str, str]


# For each formulation that a theorem ties to DSDA.
CAPTIONS = {
    "fsda": Caption(
        "figure1",
        r"$\tilde\lambda = \lambda/(n c_1)$",
        (r"DSDA, normalised: $\beta(\lambda)/c_1$", r"FSDA: $\beta(\tilde\lambda)$"),
    ),
    "sos": Caption(
        "figure2",
        r"$\lambda$",
        (r"DSDA, rescaled: $\sqrt{\pi_1\pi_2}\,\beta(\lambda/\sqrt{\pi_1\pi_2})$", r"SOS: $\beta(\lambda)$"),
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
    X = dense(dataset.X)
    y = dataset.y
    assert y is not None  # The reader has refused data with no labels.
    arguments = click.get_current_context().params
    paths = {name: out / f"{caption.file_stem}.{suffix}" for name, caption in CAPTIONS.items()}
    check_outputs(list(paths.values()), [arguments["data"], arguments["labels"]], out)
    Z = reproduction.standardized(X, y)
    # SRBCT may need a download, which should fail before the long solves and not after them.
    srbct_checks = (
        [reproduction.check_srbct(io.load("srbct"))] if arguments["data"].lower() == "prostate" else []
    )
    out.mkdir(parents=True, exist_ok=True)

    click.echo(f"{len(X):,} samples, {X.shape[1]:,} features; {reproduction.N_MARKERS} values of λ a panel")
    with progress_bar("Solving in cvxpy") as progress:
        pairs = reproduction.panels(Z, y, progress)
    checks = [check for name, pair in pairs.items() for check in reproduction.check_theorem(Z, name, pair)]
    with progress_bar("Proving at every knot") as progress:
        checks += reproduction.check_theorems_at_knots(Z, y, progress)
    checks += [reproduction.check_lambda_max(X, y, name) for name in reproduction.SUPPLEMENT]
    checks += srbct_checks
    _print_checks(checks)

    features = _largest_features(pairs["sos"])
    labels = feature_names(dataset.feature_names, features)
    with together():
        for name, caption in CAPTIONS.items():
            with atomic(paths[name]) as file:
                _draw(pairs[name], caption, features, labels).savefig(file, format=suffix, dpi=200)
    for path in paths.values():
        click.echo(f"Wrote {click.format_filename(path)}")
    if not all(check.ok for check in checks):
        sys.exit(1)


def _print_checks(checks: list[Check]) -> None:
    rows = [[check.claim, check.measured, "ok" if check.ok else "FAILED"] for check in checks]
    header, *lines = table([["check", "measured", "result"], *rows], left=3).splitlines()
    click.echo(f"\n{header}")
    for line, check in zip(lines, checks, strict=True):
        click.secho(line, fg=None if check.ok else "red")
    click.echo(
        f"\nA difference is a share of the largest coefficient, and may be {reproduction.TOLERANCE:g}."
    )


def _largest_features(pair: PanelPair) -> Array:
    """The features to draw: those whose coefficients are largest in sum along the path."""
    path = pair.mapped_dsda.lines
    totals = np.abs(path.coefs(path.features)).sum(axis=0)
    largest_first = np.argsort(-totals, kind="stable")
    return path.features[largest_first[: len(MARKERS)]]


def _curve_style(number: int) -> dict[str, Any]:
    return {
        "color": COLORS[number % _N_COLORS],
        "linestyle": "-" if number < _N_COLORS else "--",
        "marker": MARKERS[number],
        "markerfacecolor": "white",
    }


def _draw(pair: PanelPair, caption: Caption, features: Array, labels: list[str]) -> Figure:
    """Two panels side by side, with a curve for each of the features."""
    styles = [_curve_style(number) for number in range(len(features))]
    figure = Figure(figsize=(10, 4.2), layout="constrained", facecolor="white")
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    for ax, panel, title in zip(axes, pair, caption.panel_titles, strict=True):
        lines = panel.lines.coefs(features)
        markers = panel.markers.coefs(features)
        for number, style in enumerate(styles):
            ax.plot(panel.lines.lams, lines[:, number], **{**style, "marker": "none"})
            ax.plot(panel.markers.lams, markers[:, number], markersize=5, **{**style, "linestyle": "none"})
        ax.set(xscale="log", xlabel=caption.x_label, title=title)
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter="")
    axes[0].set_ylabel("coefficient")

    # Matplotlib drops a label that starts with "_", and reads one between "$" signs as mathematics. So the
    # legend is made with blanks, and the features' names are then set as plain text.
    handles = [Line2D([], [], **style) for style in styles]
    legend = figure.legend(handles, [" "] * len(handles), loc="outside right center", frameon=False)
    legend.set_title("lines: fast\nmarkers: reference")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    return figure
