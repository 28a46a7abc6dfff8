"""`sparseda compare`: both packages on one data set, in one table."""

import json
import sys
from typing import Any

import click

from sparseda.cli.candidate import EXIT_CODES
from sparseda.cli.options import formulation_options, methods_flag, named, standardize_flag, with_files
from sparseda.cli.output import progress_bar
from sparseda.cli.preparation import Preparation, preparation_flags
from sparseda.core.data import labels
from sparseda.core.errors import InputError
from sparseda.core.text import printable, table
from sparseda.validation.theorems.comparison import chosen, compare
from sparseda.validation.theorems.results import Comparison, Measurement

_HEADER = [
    ["", "", "", "features", "obj.", "coef.", "certified", "cvxpy", "fast"],
    ["", "λ", "objective", "selected", "diff.", "diff.", "gap", "time", "time"],
]


@click.command()
@preparation_flags(with_design=False, default="breast_cancer")
@methods_flag
@click.option(
    "--lam", "lams", multiple=True, metavar="[METHOD=]VALUE", help="λ for one method, or for all; repeatable."
)
@click.option("--size", type=int, metavar="N", help="Give each method a λ at which it selects N features.")
@standardize_flag
@formulation_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
def command(
    preparation: Preparation,
    methods: tuple[str, ...],
    lams: tuple[str, ...],
    size: int | None,
    standardize: bool,
    options: dict[str, Any],
    as_json: bool,
) -> None:
    """Solve every formulation with cvxpy and with the fast solvers, and exit with 1 if they disagree.

    DATA is a named set (prostate, srbct, breast_cancer, wine) or a file. The default, breast_cancer, needs
    no download. A method may be a statement of your own, as file.py:function, which only cvxpy solves.
    """
    dataset = preparation.whole_dataset()
    assert dataset.y is not None  # The reader has refused data with no labels.
    n_rows, n_features = dataset.X.shape
    n_classes = len(labels(dataset.y)[0])
    formulations = chosen(map(named, methods), n_classes)
    given_lams = _parse_lams(lams, [formulation.name.lower() for formulation in formulations])
    with progress_bar("Solving") as progress:
        comparison = compare(
            dataset.X,
            dataset.y,
            formulations,
            given_lams,
            size=size,
            standardize=standardize,
            progress=progress,
            **with_files(options, dataset),
        )

    if as_json:
        fields = {
            "data": preparation.source,
            "rows": n_rows,
            "features": n_features,
            "classes": n_classes,
            "standardize": standardize,
            "options": options,
            **comparison.to_dict(),
        }
        click.echo(json.dumps(fields, indent=2, allow_nan=False, default=str))
    else:
        source = click.format_filename(preparation.source)
        features = "1 feature" if n_features == 1 else f"{n_features:,} features"
        click.echo(f"{source}: {n_rows:,} rows, {features}, {n_classes} classes")
        click.echo(f"The direction methods get {'standardised' if standardize else 'raw'} columns.\n")
        _print_table(comparison.rows)
        _print_links(comparison)
        _print_verdicts(comparison)

    if comparison.ok:
        sys.exit(EXIT_CODES["passed"])
    sys.exit(EXIT_CODES["inconclusive" if comparison.inconclusive else "failed"])


def _parse_lams(texts: tuple[str, ...], names: list[str]) -> dict[str, float]:
    """λ by formulation. One that is given by name overrides one that is given for all."""
    for_all = {}
    by_name = {}
    for text in texts:
        name, _, number = text.rpartition("=")
        try:
            lam = float(number)
        except ValueError:
            raise InputError(f"--lam takes a number or METHOD=NUMBER, not {text!r}") from None
        if name:
            by_name[name.strip().lower()] = lam
        else:
            for_all = dict.fromkeys(names, lam)
    return for_all | by_name


def _print_table(measurements: list[Measurement]) -> None:
    rows = [
        [
            each.name.upper(),
            f"{each.lam:.4g}",
            f"{each.objective:#.7g}",
            f"{each.features:,}",
            _format_error(each.objective_difference),
            _format_error(each.coef_difference),
            _format_error(each.gap),
            _format_duration(each.reference_seconds),
            _format_duration(each.fast_seconds),
        ]
        for each in measurements
    ]
    lines = table([*_HEADER, *rows]).splitlines()
    click.echo("\n".join(lines[: len(_HEADER)]))
    for line, measurement in zip(lines[len(_HEADER) :], measurements, strict=True):
        click.secho(line, fg="red" if measurement.faults else None)


def _print_links(comparison: Comparison) -> None:
    """Which formulations select the same features, and how well the theorems map one to another."""
    if comparison.alike:
        groups = "; ".join(" = ".join(group).upper() for group in comparison.alike)
        click.echo(f"\nThe same features: {printable(groups)}")
        grouped = {name for group in comparison.alike for name in group}
        apart = [each.name.upper() for each in comparison.rows if each.features and each.name not in grouped]
        if apart:
            click.echo(f"A different list from every other method: {printable(', '.join(apart))}")
    if comparison.theorems:
        click.echo("\nOne formulation's cvxpy solution, mapped, against the other's own:")
        rows = [
            [each.title, f"{each.source} → {each.name}".upper(), f"error {_format_error(each.error)}"]
            for each in comparison.theorems
        ]
        click.echo(table(rows, left=3, indent="  "))


def _print_verdicts(comparison: Comparison) -> None:
    click.echo()
    for measurement in comparison.rows:
        name = printable(measurement.name.upper())
        for note in measurement.notes:
            click.echo(f"{name}: {note}.")
        for fault in measurement.faults:
            click.secho(f"FAILED {name}: {fault}.", fg="red")
    for theorem in comparison.theorems:
        if not theorem.ok:
            click.secho(f"FAILED {theorem.title}: the two solutions differ.", fg="red")
    if not comparison.ok:
        return
    if any(measurement.fast_seconds is not None for measurement in comparison.rows):
        verdict = "For each method cvxpy and the fast solver agree, and every answer is certified."
    else:  # Only users' statements were solved, and they have no fast solver.
        verdict = "Every answer is certified."
    click.secho(verdict, fg="green")


def _format_error(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:.0e}" if value else "0"


def _format_duration(seconds: float | None) -> str:
    if seconds is None:
        return "none"
    if seconds >= 1:
        return f"{seconds:.1f} s"
    milliseconds = 1000 * seconds
    return f"{milliseconds:.0f} ms" if milliseconds >= 10 else f"{milliseconds:.1f} ms"
