"""`sparseda audit`."""

import hashlib
import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from sparseda.cli.candidate import EXIT_CODES, candidate_arguments, running
from sparseda.cli.data import labelled, reader_flags
from sparseda.cli.options import formulation_options, named, standardizing_flags
from sparseda.cli.output import check_outputs
from sparseda.core.errors import InputError
from sparseda.validation import auditing
from sparseda.validation.strategies import FAMILIES, applicable
from sparseda.validation.strategies.families import OWN

_FAMILIES = "\n".join(f"  {key:<15}{family.about}" for key, family in FAMILIES.items())


def _names(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip().lower() for value in values for name in value.split(",")]


family_option = click.option(
    "--family", "families", multiple=True, callback=_names, help="Only these families: NAME[,NAME...]."
)


@click.command(epilog=f"\b\nFamilies:\n{_FAMILIES}")
@click.argument("name", metavar="FORMULATION")
@candidate_arguments
@click.option("--path", is_flag=True, help="The candidate takes several λ, and returns an answer for each.")
@family_option
@click.option("--skip", multiple=True, callback=_names, help="Leave out these families: NAME[,NAME...].")
@click.option(
    "--data", multiple=True, metavar="DATA", help="Your own data, as the family own_data; repeatable."
)
@reader_flags
@click.option(
    "--cases", type=int, help="Cases per family.  [default: 20, or 10 paths; fewer for a statement]"
)
@click.option(
    "--jobs", "n_jobs", type=int, help="Solvers to run at once; -1 for one on each core.  [default: 1]"
)
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same cases.")
@click.option("--tol", default=1e-8, show_default=True, help="The largest relative gap that passes.")
@click.option("--convention", help="The package whose scale the candidate uses, such as glmnet.")
@click.option(
    "--tolerance", metavar="NAME", help="The candidate's parameter for its own tolerance, to tighten."
)
@click.option("--stationary", is_flag=True, help="Accept a stationary point of a problem that is not convex.")
@standardizing_flags
@click.option("--directions", type=int, help="Judge only the first so many, where they come one at a time.")
@formulation_options
@click.option(
    "--patience", type=float, help="Seconds to go on after a failure.  [default: 8; 30 for a statement]"
)
@click.option(
    "--save", type=click.Path(dir_okay=False, path_type=Path), help="Where to write the counterexample."
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def command(
    name: str, candidate: tuple[str, ...], peer: str | None, timeout: float, path: bool,
    families: list[str], skip: list[str], stationary: bool, options: dict[str, Any],
    data: tuple[str, ...], reading: dict[str, Any], save: Path | None, as_json: bool, **settings: Any,
) -> None:  # fmt: skip
    """Search for a small input on which a solver fails.

    FORMULATION is one of ours, or a function that returns a convex cvxpy problem, as file.py:function.
    CANDIDATE is a function solve(X, y, lam), given as file.py:function, module:function or
    file.R:function; or, after --, a command that speaks the protocol. It runs in a process of its own.

    \b
      sparseda audit dsda solver.py:solve
      sparseda audit pam --skip constant -- ./solver --flag
      sparseda audit model.py:mine solver.R:solve --data mine.csv
      sparseda audit dsda --peer glmnet

    A counterexample is written to counterexample-*.json unless --save names a file. The exit code is 0
    if the solver passes, 1 if it fails, 2 if it cannot be run, and 3 if too little could be certified.
    """
    row = named(name)
    if peer and (path or settings["convention"]):
        raise click.UsageError("--peer takes neither --path nor --convention")
    applicable(row, skip, own=True)  # refuses an unknown name
    suitable = applicable(row, families or None, path=path, own=bool(data), **options)
    keys = [key for key in suitable if key not in skip]
    own = [(read.X, read.y) for read in (labelled(source, **reading) for source in data if OWN in keys)]
    settings = {key: value for key, value in settings.items() if value is not None}
    if stationary:
        options["stationary"] = True

    with (
        running(row.name, candidate, peer, timeout) as (solver, convention),
        Console(stderr=True).status("Starting") as status,
    ):
        if save:
            _check_save(save, solver.argv)
        report = (auditing.audit_path if path else auditing.audit)(
            row,
            solver,
            families=keys,
            data=own,
            progress=lambda report: status.update("{passed} passed, {failed} failed".format(**report.counts)),
            **{"convention": convention, **settings, **options},
        )

    found, replay = report.counterexample, None
    try:
        if found:
            # Named by its contents, so that it never replaces another.
            digest = hashlib.sha256(json.dumps(found.to_dict()).encode()).hexdigest()[:8]
            found.save(file := str(save or f"counterexample-{row.name}-{digest}.json"))
            words = ["--peer", peer] if peer else ["--", *candidate] if candidate[1:] else candidate
            limit = ["--timeout", f"{timeout:g}"] if found.outcome.kind == "hung" else []
            stated = ["--statement", name] if ":" in name else []
            join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
            replay = join(["sparseda", "replay", file, *stated, *limit, *words])
    finally:  # a file that cannot be written must not cost the report
        text = f"{report}\n\nSaved. To run it again:\n\n    {replay}" if replay else str(report)
        click.echo(json.dumps({**report.to_dict(), "replay": replay}, indent=2) if as_json else text)
    sys.exit(EXIT_CODES[report.verdict])


def _check_save(save: Path, words: list[str]) -> None:
    """A candidate may import or read any file, so the only one that can be replaced is a counterexample."""
    check_outputs([save], [*words, *(word.partition("=")[2] for word in words)])
    if save.is_file() and save.stat().st_size:
        try:
            auditing.Counterexample.load(save)
        except InputError:
            raise InputError(
                f"{save} is no counterexample and may be an input, so it will not be overwritten; "
                "choose another name"
            ) from None
