"""`sparseda audit`: search for an input on which a solver fails, and save it with a command to replay it."""

import hashlib
import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, cast

import click

from sparseda.cli.candidate import EXIT_CODES, candidate_arguments, running
from sparseda.cli.data import labelled, reader_flags
from sparseda.cli.options import formulation_options, named, standardizing_flags
from sparseda.cli.output import check_outputs, progress_bar
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation
from sparseda.core.text import table
from sparseda.core.types import Labels
from sparseda.validation import peers
from sparseda.validation.auditing import Counterexample, Report, audit, audit_path
from sparseda.validation.protocol.wire import number_or_word
from sparseda.validation.strategies import FAMILIES, applicable
from sparseda.validation.strategies.families import OWN

_TABLE_OF_FAMILIES = table([[name, family.about] for name, family in FAMILIES.items()], left=2, indent="  ")
_DIGEST_LENGTH = 8  # hexadecimal digits, which is plenty to tell one folder's counterexamples apart


def _split_names(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip().lower() for value in values for name in value.split(",")]


family_option = click.option(
    "--family", "families", multiple=True, callback=_split_names, help="Only these families: NAME[,NAME...]."
)
skip_option = click.option(
    "--skip", multiple=True, callback=_split_names, help="Leave out these families: NAME[,NAME...]."
)
convention_option = click.option(
    "--convention", help="The package whose scale the solver uses, such as glmnet."
)


def _read_settings(
    _context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        name, equals_sign, value = pair.partition("=")
        if not equals_sign:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE")
        settings[name] = number_or_word(value)
    return settings


def chosen_families(
    formulation: Formulation, families: list[str], skip: list[str], **conditions: Any
) -> list[str]:
    """Those of --family, or else all that apply, without those of --skip."""
    applicable(formulation, skip, own=True)  # This refuses an unknown name.
    return [
        family for family in applicable(formulation, families or None, **conditions) if family not in skip
    ]


@click.command(epilog=f"\b\nFamilies:\n{_TABLE_OF_FAMILIES}")
@click.argument("name", metavar="FORMULATION")
@candidate_arguments
@click.option("--path", is_flag=True, help="The candidate takes several λ, and returns an answer for each.")
@family_option
@skip_option
@click.option(
    "--data", multiple=True, metavar="DATA", help="Your own data, as the family own_data; repeatable."
)
@reader_flags
@click.option(
    "--cases",
    type=int,
    help="Cases drawn from each family. Half are tried again in another form, and a family that nearly fails "
    "gets a second round.  [default: 20, or 10 paths; fewer for a statement]",
)
@click.option(
    "--jobs", "n_jobs", type=int, help="Solvers to run at once; -1 for one on each core.  [default: 1]"
)
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same cases.")
@click.option("--tol", default=1e-8, show_default=True, help="The largest relative gap that passes.")
@convention_option
@click.option(
    "--tolerance", metavar="NAME", help="The candidate's parameter for its own tolerance, to tighten."
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_read_settings,
    metavar="NAME=VALUE",
    help="Pass the candidate a setting of its own; repeatable.",
)
@click.option("--exact-zeros", is_flag=True, help="Fail an answer that is not 0 where the solution is.")
@click.option(
    "--by-size",
    is_flag=True,
    default=None,
    help="The candidate takes a number of features, and reports its λ.",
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
    name: str,
    candidate: tuple[str, ...],
    peer: str | None,
    timeout: float,
    path: bool,
    families: list[str],
    skip: list[str],
    stationary: bool,
    options: dict[str, Any],
    data: tuple[str, ...],
    reading: dict[str, Any],
    save: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Search for a small input on which a solver fails.

    FORMULATION is one of ours, or a function that returns a convex cvxpy problem, as file.py:function.
    CANDIDATE is a function solve(X, y, lam), given as file.py:function, module:function or
    file.R:function; or, after --, a command that speaks the protocol. It runs in a process of its own.

    \b
      sparseda audit dsda solver.py:solve
      sparseda audit pam --skip constant -- ./solver --flag
      sparseda audit model.py:mine solver.R:solve --data mine.csv
      sparseda audit dsda --peer glmnet

    Each cause's case is written to counterexample-*.json, and the first to --save if that is given. The
    exit code is 0 if the solver passes, 1 if it fails, 2 if it cannot be run, and 3 if too little could be
    certified.
    """
    formulation = named(name)
    if peer and (path or flags["convention"]):
        raise click.UsageError("--peer takes neither --path nor --convention")
    families = chosen_families(formulation, families, skip, path=path, own=bool(data), **options)
    datasets = [labelled(source, **reading) for source in data] if OWN in families else []

    # The remaining flags are arguments of `audit`. Those that were not given keep its defaults.
    arguments = dict(peers.OPTIONS.get(peer or "", {}))
    arguments |= {key: value for key, value in flags.items() if value is not None}
    arguments |= options
    if stationary:
        arguments["stationary"] = True

    with running(formulation.name, candidate, peer, timeout) as (solver, convention):
        if save:
            _check_save(save, solver.argv)
        arguments.setdefault("convention", convention)
        run_audit = audit_path if path else audit
        with progress_bar("Auditing") as progress:
            report = run_audit(
                formulation,
                solver,
                families=families,
                data=[(dataset.X, cast(Labels, dataset.y)) for dataset in datasets],
                progress=lambda unfinished: progress(unfinished.n_done, unfinished.n_planned),
                **arguments,
            )

    first = report.counterexample
    replay = None
    try:
        for counterexample in (cause.counterexample for cause in report.causes):
            own_name = _file_name(counterexample)
            if save is None:
                counterexample.save(own_name)
            else:
                counterexample.save(save if counterexample is first else save.with_name(own_name))
        if first is not None:
            replay = _replay_command(first, name, candidate, peer, timeout)
    finally:  # A file that cannot be written must not cost the report.
        _print_report(report, replay, as_json)
    sys.exit(EXIT_CODES[report.verdict])


def _check_save(save: Path, argv: list[str]) -> None:
    """A candidate may import or read any file, so the only one that can be replaced is a counterexample."""
    flag_values = [word.partition("=")[2] for word in argv]  # as in --config=FILE
    check_outputs([save], [*argv, *flag_values])
    if save.is_file() and save.stat().st_size > 0:
        try:
            Counterexample.load(save)
        except InputError:
            raise InputError(
                f"{save} is no counterexample and may be an input, so it will not be overwritten; "
                "choose another name"
            ) from None


def _file_name(counterexample: Counterexample) -> str:
    """A name that comes from the contents, so that the file never replaces a different one."""
    digest = hashlib.sha256(json.dumps(counterexample.to_dict()).encode()).hexdigest()
    return f"counterexample-{counterexample.judge.name}-{digest[:_DIGEST_LENGTH]}.json"


def _replay_command(
    saved: Counterexample, name: str, candidate: tuple[str, ...], peer: str | None, timeout: float
) -> str:
    """The command that runs the same solver on a saved counterexample, quoted for this system's shell."""
    words = ["sparseda", "replay", str(saved.file)]
    if ":" in name:
        words += ["--statement", name]
    if saved.outcome.kind == "hung":
        words += ["--timeout", f"{timeout:g}"]
    if peer:
        words += ["--peer", peer]
    elif len(candidate) > 1:
        words += ["--", *candidate]
    else:
        words += candidate
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _print_report(report: Report, replay: str | None, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({**report.to_dict(), "replay": replay}, indent=2))
        return
    click.echo(str(report))
    if replay:
        files = ", ".join(str(cause.counterexample.file) for cause in report.causes)
        click.echo(f"\nSaved as {files}. To run one again:\n\n    {replay}")
