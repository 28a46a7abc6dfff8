"""`sparseda check`: judge one answer that was saved to a file."""

import json
from types import SimpleNamespace
from typing import Any

import click

from sparseda import io
from sparseda.cli.data import data_argument
from sparseda.cli.options import formulation_options, named, standardizing_flags, with_files
from sparseda.io.files import locate
from sparseda.validation.certificates.answers import layout
from sparseda.validation.certificates.moments import moments
from sparseda.validation.conventions import CONVENTIONS
from sparseda.validation.oracle import certify


@click.command("check")
@click.argument("name", metavar="FORMULATION")
@data_argument()
@click.argument("answer")
@click.option("--lam", type=float, required=True, help="The λ at which ANSWER is meant to be optimal.")
@formulation_options
@click.option(
    "--convention",
    type=click.Choice(list(CONVENTIONS), case_sensitive=False),
    help="The package on whose scale --lam and ANSWER are.  [default: paper]",
)
@click.option("--tol", type=float, default=1e-8, show_default=True, help="The relative gap that passes.")
@click.option("--stationary", is_flag=True, help="Accept a local minimum where a lower one is known.")
@standardizing_flags
@click.option("--directions", type=int, help="Judge only the first so many, where they come one at a time.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")
def command(
    name: str,
    dataset: io.Dataset,
    answer: str,
    lam: float,
    options: dict[str, Any],
    as_json: bool,
    **settings: Any,
) -> None:
    """Judge whether the coefficients in ANSWER solve FORMULATION on DATA, and if not, say why.

    FORMULATION is one of ours, or a function that returns a convex cvxpy problem, as file.py:function.
    ANSWER is a table of numbers, a list of feature names with their values, or a .npy, .npz or R file.
    The exit code is 0 if it passes, 1 if it fails, 2 for unusable input, and 3 if rounding hides the answer.
    """
    names = None if dataset.feature_names is None else [str(feature) for feature in dataset.feature_names]
    row, parts = named(name), io.read_array(answer, feature_names=names)
    options = with_files(options, dataset)
    settings = {key: value for key, value in settings.items() if value is not None}
    shape, transposed = layout(row, moments(dataset.X, dataset.y, row), lam, options)
    shape = shape[::-1] if transposed else shape
    if parts["coef"].shape != shape and parts["coef"].T.shape == shape:  # R puts features in rows
        parts = {key: part.T for key, part in parts.items()}
    # A file that is the data too, or whose array is named, holds more than the answer.
    file, array = locate(answer)
    shared = array or file == locate(click.get_current_context().params["data"])[0]
    given = SimpleNamespace(**parts) if shared else parts

    certificate = certify(row, dataset.X, dataset.y, lam, given, **settings, **options)
    if as_json:
        report = certificate.to_dict()
        for key in ("wrongly_in", "wrongly_out"):
            report[f"{key}_names"] = names and [names[j] for j in report[key]]
        click.echo(json.dumps(report, indent=2))
    else:
        click.echo(certificate.explain(names))
    raise SystemExit(0 if certificate.ok else 3 if certificate.verdict == "inconclusive" else 1)
