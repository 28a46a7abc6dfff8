"""`sparseda vectors`: write problems with their solutions, as a JSON file or as a kit for an R package."""

from pathlib import Path
from typing import Any

import click

from sparseda.cli.audit import chosen_families, convention_option, family_option, skip_option
from sparseda.cli.options import formulation_options, named, standardizing_flags
from sparseda.cli.output import check_outputs
from sparseda.validation import kit
from sparseda.validation.auditing import vectors
from sparseda.validation.strategies import FAMILIES

_JSON_CASES = 5


@click.command()
@click.argument("name", metavar="FORMULATION")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="The JSON file, or a kit's folder."
)
@click.option(
    "--kit",
    "language",
    type=click.Choice(["r"], case_sensitive=False),
    help="Write files for an R package's tests/testthat, in place of JSON.",
)
@family_option
@skip_option
@click.option(
    "--cases", type=int, help=f"Cases per family.  [default: {_JSON_CASES}, or {kit.CASES} in a kit]"
)
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same cases.")
@click.option("--path", is_flag=True, help="In a kit: each case has several λ.")
@convention_option
@standardizing_flags
@formulation_options
def command(
    name: str,
    out: Path,
    language: str | None,
    families: list[str],
    skip: list[str],
    cases: int | None,
    seed: int,
    path: bool,
    convention: str | None,
    options: dict[str, Any],
    **standardizing: Any,
) -> None:
    """Export solved test cases, for a test suite in any language.

    Each case has X, y and λ, and a solution. `sparseda audit --help` lists the families. A kit's cases are
    small, unless --family names theirs, and its answers are proved.
    """
    formulation = named(name)
    chosen = chosen_families(formulation, families, skip, path=path, **options)
    standardizing = {key: value for key, value in standardizing.items() if value is not None}
    if language is None:
        if path or convention or standardizing:
            raise click.UsageError("--path, --convention, --standardize and --ddof need --kit")
        statement_file = name.rpartition(":")[0]  # It is empty for one of our formulations.
        check_outputs([out], [statement_file])
        n_written = vectors.write(
            str(out), formulation, chosen, _JSON_CASES if cases is None else cases, seed, options
        )
        click.echo(f"Wrote {n_written} certified cases to {out}", err=True)
        return

    written = kit.write(
        out,
        formulation,
        [family for family in chosen if families or not FAMILIES[family].may_refuse],
        cases=kit.CASES if cases is None else cases,
        seed=seed,
        path=path,
        any_size=bool(families),
        convention=convention,
        options=options | standardizing,
    )
    click.echo(f"Wrote {written.n_cases} proved cases: {', '.join(map(str, written.files))}", err=True)
    if written.left_out:
        left_out = ", ".join(written.left_out)
        click.echo(f"A kit holds only small, proved cases, so use an audit for: {left_out}", err=True)
