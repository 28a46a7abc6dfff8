"""The trials of an audit, run by joblib. Each depends on nothing but its draft, so any worker may take it."""

import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from joblib import Parallel, delayed, effective_n_jobs

from sparseda.validation import strategies
from sparseda.validation.auditing.invariance import variant
from sparseda.validation.auditing.judge import Candidate, Judge, Outcome
from sparseda.validation.protocol.process import Command
from sparseda.validation.strategies import Case

_LINGER = 3.0  # seconds for which a worker keeps a candidate's process that has nothing to do
_IDLE: dict[tuple[str, int], tuple[Command, threading.Timer]] = {}  # by audit and by thread


class Attempt(NamedTuple):
    """One call of the candidate. `change` is how a variant differs from the case that was drawn."""

    case: Case
    outcome: Outcome
    change: str = ""


def trials(
    judge: Judge, candidate: Candidate, drafts: Iterable[tuple[int, Case]], n_jobs: int | None
) -> Iterator[list[Attempt]]:
    """The attempts at each numbered draft, in order. With one job, each is made only when it is asked for."""
    if effective_n_jobs(n_jobs) == 1:
        return (_trial(judge, candidate, *each) for each in drafts)
    sent = _Copies(copy(candidate)) if isinstance(candidate, Command) else candidate
    return Parallel(n_jobs, return_as="generator")(delayed(_trial)(judge, sent, *each) for each in drafts)


def _trial(judge: Judge, sent: Any, number: int, draft: Case) -> list[Attempt]:
    """A case and, if it passes or nearly does and its `number` is odd, a variant of it."""
    draft = strategies.thinned(judge.row, draft, judge.problem, judge.seen)
    case = replace(strategies.placed(judge.row, judge.seen(draft), **judge.problem), X=draft.X)
    with sent.own() if isinstance(sent, _Copies) else nullcontext(sent) as candidate:
        attempts = [Attempt(case, judge(candidate, case))]
        if attempts[0].outcome.kind in ("passed", "inexact") and number % 2:
            change, changed = variant(judge.row, case, number // 2)
            if judge.options.get("standardize"):  # λ then has no units
                changed = replace(changed, lam=case.lam)
            if strategies.sound(judge.row, judge.seen(changed), **judge.problem):
                attempts.append(Attempt(changed, judge(candidate, changed), change))
    return attempts


@dataclass(frozen=True)
class _Copies:
    """A `Command` for each worker. None is told that the audit is over, so an idle one ends by itself."""

    command: Command
    audit: str = field(default_factory=lambda: uuid.uuid4().hex)

    @contextmanager
    def own(self) -> Iterator[Command]:
        key = self.audit, threading.get_ident()
        command, timer = _IDLE.pop(key, None) or (copy(self.command), None)
        if timer:
            timer.cancel()
        try:
            yield command
        finally:
            timer = threading.Timer(_LINGER, _end, [key])
            timer.daemon, _IDLE[key] = True, (command, timer)
            timer.start()


def _end(key: tuple[str, int]) -> None:
    if idle := _IDLE.pop(key, None):
        idle[0].__exit__(None)
