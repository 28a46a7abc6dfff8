"""`sparseda replay`: run a solver again on a counterexample that an audit saved."""

import json
import sys
from dataclasses import replace

import click

from sparseda.cli.candidate import EXIT_CODES, candidate_arguments, running
from sparseda.cli.options import named
from sparseda.core.errors import InputError
from sparseda.validation.auditing.counterexample import Counterexample, origin_of, without_controls
from sparseda.validation.auditing.outcome import Outcome


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@candidate_arguments
@click.option("--statement", metavar="FILE.py:FUNCTION", help="The statement, if the audit was of one.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(
    file: str,
    candidate: tuple[str, ...],
    peer: str | None,
    timeout: float,
    statement: str | None,
    as_json: bool,
) -> None:
    """Run a solver again on a saved counterexample.

    CANDIDATE is given as for `sparseda audit`. FILE holds the formulation, its options, the tolerance and
    the convention. The exit code is 0 if the solver now passes, 1 if it still fails, and 3 if it declines
    or the check is inconclusive.
    """
    saved = Counterexample.load(file)
    with running(saved.judge.name, candidate, peer, timeout) as (solver, convention):
        if peer and convention != saved.judge.convention:
            raise InputError(f"{file} is not from an audit with the {convention} convention")
        outcome = saved.replay(solver, named(statement) if statement else None)

    if as_json:
        certificate = None if outcome.certificate is None else outcome.certificate.to_dict()
        click.echo(
            json.dumps({"result": outcome.kind, "message": outcome.message, "certificate": certificate})
        )
    else:
        _print_outcome(replace(saved, origin=origin_of(solver)), outcome)

    if outcome.failed:
        sys.exit(EXIT_CODES["failed"])
    sys.exit(EXIT_CODES["passed" if outcome.kind == "passed" else "inconclusive"])


def _print_outcome(saved: Counterexample, outcome: Outcome) -> None:
    if outcome.noise:  # what the solver itself printed
        click.echo(without_controls(outcome.noise), err=True)
    if outcome.failed:
        click.echo(str(replace(saved, outcome=outcome)))
        return
    default_detail = f"gap {outcome.gap:.2g}" if outcome.kind == "passed" else "no verdict"
    click.echo(without_controls(f"{outcome.kind}: {outcome.message or default_detail}"))
