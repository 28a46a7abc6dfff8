"""`sparseda check`: judge one answer that was saved to a file."""

import json
from typing import Any

import click

from sparseda import io
from sparseda.cli.data import data_argument
from sparseda.cli.options import formulation_options
from sparseda.core.data import labels
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation.conventions import CONVENTIONS
from sparseda.validation.oracle import certify


@click.command("check")
@click.argument("name", metavar="FORMULATION", type=click.Choice(list(FORMULATIONS), case_sensitive=False))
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
@click.option("--stationary", is_flag=True, help="AHP: accept a local minimum.")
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

    ANSWER is a table of numbers, a list of feature names with their values, or a .npy, .npz or R file.
    The exit code is 0 if it passes, 1 if it fails, 2 for unusable input, and 3 if rounding hides the answer.
    """
    names = None if dataset.feature_names is None else [str(feature) for feature in dataset.feature_names]
    parts = io.read_array(answer, feature_names=names)
    shape = FORMULATIONS[name].coef_shape(len(labels(dataset.y)[0]), dataset.X.shape[1])
    coef = parts["coef"]
    if coef.shape != shape:  # files hold vectors as columns or rows, and R puts features in rows
        for layout in (coef.T, coef.squeeze()):
            if layout.shape in (shape, tuple(size for size in shape if size > 1)):
                parts["coef"] = layout.reshape(shape)
                break
    if "theta" in parts and coef.shape != shape and coef.T.shape == shape:
        parts["theta"] = parts["theta"].T

    certificate = certify(name, dataset.X, dataset.y, lam, parts, **settings, **options)
    if as_json:
        report = certificate.to_dict()
        for key in ("wrongly_in", "wrongly_out"):
            report[f"{key}_names"] = names and [names[j] for j in report[key]]
        click.echo(json.dumps(report, indent=2))
    else:
        click.echo(certificate.explain(names))
    raise SystemExit(0 if certificate.ok else 3 if certificate.verdict == "inconclusive" else 1)
