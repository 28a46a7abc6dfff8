"""`sparseda check`: judge an answer or a path that was saved to a file."""

import json
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import click
import numpy as np

from sparseda import io
from sparseda.cli.candidate import EXIT_CODES
from sparseda.cli.data import data_argument
from sparseda.cli.options import Numbers, formulation_options, named, standardizing_flags, with_files
from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.io.files import locate
from sparseda.validation import paths
from sparseda.validation.certificates.answers import layout
from sparseda.validation.certificates.moments import moments
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.conventions import CONVENTIONS
from sparseda.validation.oracle import certify


@click.command("check")
@click.argument("name", metavar="FORMULATION")
@data_argument()
@click.argument("answer")
@click.option(
    "--lam",
    "lams",
    multiple=True,
    type=Numbers(),
    help="The λ at which ANSWER is meant to be optimal; several for a path.  [default: ANSWER's own `lam`]",
)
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
    lams: tuple[list[float], ...],
    options: dict[str, Any],
    as_json: bool,
    **flags: Any,
) -> None:
    """Judge whether the coefficients in ANSWER solve FORMULATION on DATA, and if not, say why.

    FORMULATION is one of ours, or a function that returns a convex cvxpy problem, as file.py:function.
    ANSWER is a table of numbers, a list of feature names with their values, or a .npy, .npz or R file.
    A path has λ along the first or the last axis of each array, as glmnet's has.
    The exit code is 0 if it passes, 1 if it fails, 2 for unusable input, and 3 if rounding hides the answer.
    """
    formulation = named(name)
    feature_names = None if dataset.feature_names is None else [str(each) for each in dataset.feature_names]
    parts = io.read_array(answer, feature_names=feature_names)
    options = with_files(options, dataset)
    y = np.asarray(dataset.y)
    # A file that holds more than the answer may have any other arrays, which an object's attributes may be.
    as_answer: Callable[..., object] = SimpleNamespace if _holds_more_than_the_answer(answer) else dict
    values = [lam for some in lams for lam in some] or np.ravel(parts.get("lam", [])).tolist()
    if not values:
        raise click.UsageError("give --lam, since ANSWER has no array called `lam`")
    form = layout(formulation, moments(dataset.X, y, formulation), values[0], options)
    shape = form.shape[::-1] if form.transposed else form.shape

    # The remaining flags are arguments of `certify`. Those that were not given keep its defaults.
    settings = {key: value for key, value in flags.items() if value is not None}

    def certify_reading(reading: paths.Reading) -> Certificate:
        answers = [as_answer(**_oriented(each, shape)) for each in reading]
        lam, given = (values, answers) if len(values) > 1 else (values[0], answers[0])
        return certify(formulation, dataset.X, y, lam, given, **settings, **options)

    certificate = paths.best_reading([certify_reading(each) for each in _readings(parts, len(values), shape)])
    click.echo(_as_json(certificate, feature_names) if as_json else certificate.explain(feature_names))

    if certificate.ok:
        sys.exit(EXIT_CODES["passed"])
    sys.exit(EXIT_CODES["inconclusive" if certificate.verdict == "inconclusive" else "failed"])


def _readings(parts: dict[str, Array], n_lams: int, shape: tuple[int, ...]) -> list[paths.Reading]:
    """The arrays at each λ, in each way that they can be read."""
    if n_lams == 1:
        return [[parts]]
    coef = parts["coef"]
    readings = paths.readings(parts, n_lams)
    if not readings or coef.size != n_lams * np.prod(shape):
        raise InputError(
            f"the coefficients have shape {coef.shape}, which is not {n_lams} answers of shape {shape}"
        )
    return readings


def _oriented(parts: dict[str, Array], shape: tuple[int, ...]) -> dict[str, Array]:
    """The answer's arrays, transposed if only that gives `coef` its shape. R puts the features in rows."""
    if parts["coef"].shape != shape and parts["coef"].T.shape == shape:
        return {key: part.T for key, part in parts.items()}
    return parts


def _holds_more_than_the_answer(answer: str) -> bool:
    """Whether the answer is one named array of its file, as in FILE:NAME, or that file is the data too."""
    answer_file, array_name = locate(answer)
    data_file, _ = locate(click.get_current_context().params["data"])
    return bool(array_name) or answer_file == data_file


def _as_json(certificate: Certificate, feature_names: list[str] | None) -> str:
    fields = certificate.to_dict()
    for key in ("wrongly_in", "wrongly_out"):
        fields[f"{key}_names"] = [feature_names[j] for j in fields[key]] if feature_names else None
    return json.dumps(fields, indent=2)
