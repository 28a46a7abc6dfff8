"""The trials of an audit, run by joblib.

A draft is a case whose λ is still a share of λ_max. Its trial places λ, calls the candidate solver, and may
call it again on a variant of the case. A trial depends on nothing but its draft, so any worker may take it,
and the results do not depend on how many workers there are.
"""

import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from sparseda.validation.auditing.invariance import variant
from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.outcome import Outcome
from sparseda.validation.protocol.process import Command
from sparseda.validation.strategies import Case
from sparseda.validation.strategies.placement import Placed, is_fair, make_well_posed, place_lam

_LINGER = 3.0  # the seconds for which a worker keeps an idle process, which is ample between two trials
_NEAR_LAMBDA_MAX = 0.99  # Above this share the coefficients are tiny, and their digits say little.


class Trial(NamedTuple):
    """A draft, the number of its variant if it gets one, and whether its answer is set beside a proof."""

    draft: Case
    variant: int | None = None
    with_proof: bool = False


class Attempt(NamedTuple):
    """One case put to the candidate. For a variant, `change` says how it differs from the case drawn."""

    case: Case
    outcome: Outcome
    change: str = ""
    why_lam_rose: str | None = None  # why the case has a larger λ than was drawn


def run_trials(
    judge: Judge, candidate: Candidate, trials: Iterable[Trial], n_jobs: int | None
) -> Iterator[list[Attempt]]:
    """The attempts of each trial, in order. With one job, a trial runs only when it is asked for."""
    if effective_n_jobs(n_jobs) == 1:
        return (_run(judge, candidate, trial) for trial in trials)
    parallel = Parallel(n_jobs, return_as="generator")
    if isinstance(candidate, Command):
        commands = _CommandPerWorker(copy(candidate))
        return parallel(delayed(commands.run)(judge, trial) for trial in trials)
    return parallel(delayed(_run)(judge, candidate, trial) for trial in trials)


def case_of(judge: Judge, draft: Case) -> Placed:
    """The case that the candidate gets for a draft."""
    options = judge.problem_options
    draft = make_well_posed(judge.formulation, draft, options, judge.as_solved)
    # λ must be in range for the data as the candidate solves them, but the candidate gets the raw data.
    case, why_lam_rose = place_lam(judge.formulation, judge.as_solved(draft), options)
    return Placed(replace(draft, lam=case.lam), why_lam_rose)


def _run(judge: Judge, candidate: Candidate, trial: Trial) -> list[Attempt]:
    """The draft's case and, if that passes or nearly does, any variant of it."""
    case, why_lam_rose = case_of(judge, trial.draft)
    prove = trial.with_proof and np.median(trial.draft.lams) < _NEAR_LAMBDA_MAX
    outcome = judge.run(candidate, case, bool(prove))
    attempts = [Attempt(case, outcome, why_lam_rose=why_lam_rose)]

    if outcome.kind in ("passed", "inexact") and trial.variant is not None:
        change, changed = variant(judge.formulation, case, trial.variant)
        if judge.options.get("standardize"):  # λ then has no units.
            changed = replace(changed, lam=case.lam)
        if is_fair(judge.formulation, judge.as_solved(changed), judge.problem_options):
            attempts.append(Attempt(changed, judge.run(candidate, changed), change))
    return attempts


class _IdleCommand(NamedTuple):
    command: Command
    timer: threading.Timer  # ends the command's process, unless it is cancelled


# The commands that this process's workers keep between trials, by audit and by thread. Whoever pops an entry
# owns its command, so a timer never ends a process that is in use.
_IDLE: dict[tuple[str, int], _IdleCommand] = {}


@dataclass(frozen=True)
class _CommandPerWorker:
    """Gives each worker its own copy of a `Command`, and so its own process.

    joblib does not tell a worker that the audit is over, so a process ends once it has been idle for a while.
    """

    template: Command
    audit_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def run(self, judge: Judge, trial: Trial) -> list[Attempt]:
        with self._borrow() as command:
            return _run(judge, command, trial)

    @contextmanager
    def _borrow(self) -> Iterator[Command]:
        key = (self.audit_id, threading.get_ident())
        idle = _IDLE.pop(key, None)
        if idle is None:
            command = copy(self.template)
        else:
            idle.timer.cancel()
            command = idle.command
        try:
            yield command
        finally:
            timer = threading.Timer(_LINGER, _end_if_idle, [key])
            timer.daemon = True
            _IDLE[key] = _IdleCommand(command, timer)
            timer.start()


def _end_if_idle(key: tuple[str, int]) -> None:
    idle = _IDLE.pop(key, None)
    if idle is not None:
        idle.command.__exit__(None)
