"""`sparseda prove`: the exact minimiser of a formulation on some data."""

import json
import sys
from typing import Any

import click
import numpy as np

from sparseda import io
from sparseda.cli.candidate import EXIT_CODES
from sparseda.cli.data import data_argument
from sparseda.cli.options import formulation_options, named, with_files
from sparseda.validation.proofs.proving import MAX_FEATURES, prove


@click.command("prove")
@click.argument("name", metavar="FORMULATION")
@data_argument()
@click.option("--lam", type=float, required=True, help="The λ, on the papers' scale.")
@formulation_options
@click.option(
    "--max-features",
    default=MAX_FEATURES,
    show_default=True,
    help="The largest support to prove for a direction method. The time grows as its fourth power.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")
def command(
    name: str, dataset: io.Dataset, lam: float, options: dict[str, Any], max_features: int, as_json: bool
) -> None:
    """Prove the exact minimiser of FORMULATION on DATA: its features, and each coefficient to the last digit.

    The columns are taken as they are, and are not standardised.
    The exit code is 0 if it is proved, 2 for unusable input, and 3 if it is not proved.
    """
    feature_names = None if dataset.feature_names is None else [str(each) for each in dataset.feature_names]
    options = with_files(options, dataset)
    proof = prove(named(name), dataset.X, np.asarray(dataset.y), lam, max_features=max_features, **options)
    if as_json:
        click.echo(json.dumps(proof.to_dict() | {"feature_names": feature_names}))
    else:
        click.echo(proof.explain(feature_names))
    sys.exit(EXIT_CODES["passed" if proof.proved else "inconclusive"])
