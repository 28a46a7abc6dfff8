"""Clocks: for our solvers, for a peer in a fork, and for a peer that is another program."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError

BUDGET = 0.7  # seconds for which a call is repeated; the best time counts
LONG = 5.0  # seconds from which one run is enough
Judge = Callable[[Any], float | None]


@dataclass(frozen=True)
class Timing:
    """`seconds` is the limit if the solver was `stopped` there, and None if it did not run (see `note`)."""

    solver: str
    seconds: float | None
    gap: float | None = None
    stopped: bool = False
    note: str = ""


@dataclass(frozen=True)
class Check:
    """A figure that must be at least `target`, or at most. With `bound`, the true one is higher still."""

    what: str
    value: float | None
    unit: str
    target: float
    at_most: bool = False
    bound: bool = False
    note: str = ""

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not measured"
        met = self.value <= self.target if self.at_most else self.value >= self.target
        if self.bound and met == self.at_most:  # The true figure may lie on the other side of the target.
            return "not settled"
        return "met" if met else "missed"


def faster(what: str, ours: Timing, peers: Iterable[Timing], target: float) -> Check:
    """How many times faster we are than the best of `peers`."""
    peers = list(peers)
    ran = [(peer.seconds, peer) for peer in peers if peer.seconds is not None]
    if not ran or not ours.seconds:
        return Check(what, None, "×", target)
    seconds, best = min(ran, key=lambda pair: pair[0])
    notes = [best.solver] if len(peers) > 1 and not best.stopped else []
    notes += [f"without {peer.solver}" for peer in peers if peer.seconds is None]
    return Check(what, seconds / ours.seconds, "×", target, bound=best.stopped, note="; ".join(notes))


def within(what: str, one: Timing, other: Timing, target: float) -> Check:
    """How many times as long one of our solvers takes as another."""
    ratio = one.seconds / other.seconds if one.seconds and other.seconds else None
    return Check(what, ratio, "×", target, at_most=True)


def best_of(call: Callable[[], Any], after_each: Callable[[], Any] = lambda: None) -> tuple[float, Any]:
    """The shortest time that `call` takes, and its result."""
    times: list[float] = []
    while sum(times) < (BUDGET if len(times) > 1 else LONG):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        after_each()
    return min(times), result


def here(solver: str, call: Callable[[], Any], judge: Judge = lambda _: None) -> Timing:
    """Time a call in this process, and judge its result off the clock."""
    call()  # this one may compile
    seconds, result = best_of(call)
    return Timing(solver, seconds, judge(result))


def twice(attempt: Callable[..., Timing]) -> Callable[..., Timing]:
    """Give a stopped peer a second run, so that a short limit is a lower bound on the best of two.

    With a limit of 0, no peer runs.
    """

    @wraps(attempt)
    def run(solver: str, *args: Any, limit: float, **kwargs: Any) -> Timing:
        if not limit:
            return Timing(solver, None, note="not run")
        first = attempt(solver, *args, limit=limit, **kwargs)
        return attempt(solver, *args, limit=limit, **kwargs) if first.stopped and limit <= LONG else first

    return run


@twice
def forked(solver: str, call: Callable[[], Any], judge: Judge, limit: float) -> Timing:
    """Time a call in a fork, which shares the data and the compiled code, and can be stopped."""

    def work() -> None:
        sender.send(best_of(call, lambda: sender.send(None)))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    sender.close()
    try:
        if not receiver.poll(limit):
            return Timing(solver, limit, stopped=True)
        while (message := receiver.recv()) is None:
            pass
        seconds, result = message
    except EOFError:
        return Timing(solver, None, note="failed")
    finally:
        child.kill()
        child.join()
    return Timing(solver, seconds, judge(result))


def forked_once(solver: str, call: Callable[[], Any], limit: float, describe: Callable[[Any], str]) -> Timing:
    """Time one run of a long call of ours, in a fork that is stopped at `limit`, and note its result."""

    def work() -> None:
        start = time.perf_counter()
        try:
            result = call()
        except InputError as error:
            sender.send(Timing(solver, None, note=f"refused: {error}"))
        else:
            sender.send(Timing(solver, time.perf_counter() - start, note=describe(result)))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit) else Timing(solver, limit, stopped=True)
    finally:
        child.kill()
        child.join()


@twice
def program(
    solver: str, variable: str, script: str, inputs: dict[str, Array], judge: Judge, limit: float
) -> Timing:
    """Time the function `solver` of a script, run by the interpreter that `variable` names.

    The script reads `inputs` from files of float64 in column order. It prints a line when it is warm and
    another after its first run, and writes its best time and its coefficients to the file "answer".
    """
    if not (interpreter := os.environ.get(variable)):
        return Timing(solver, None, note=f"{variable} is not set")
    with TemporaryDirectory() as folder, TemporaryFile("w+") as errors:
        for name, values in inputs.items():
            Path(folder, name).write_bytes(np.asarray(values, np.float64).tobytes(order="F"))
        command = [interpreter, str(Path(__file__).with_name(script)), solver, folder, str(BUDGET), str(LONG)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as child:
            assert child.stdout is not None
            child.stdout.readline()
            start, alarm = time.perf_counter(), threading.Timer(limit, child.kill)
            alarm.start()
            finished = child.stdout.readline()
            alarm.cancel()
            if not finished and time.perf_counter() - start >= limit:
                return Timing(solver, limit, stopped=True)
            child.communicate()
        if child.returncode:
            errors.seek(0)
            print(errors.read(), file=sys.stderr)
            return Timing(solver, None, note="failed")
        answer = np.fromfile(Path(folder, "answer"))
    return Timing(solver, float(answer[0]), judge(answer[1:].reshape(-1, inputs["X"].shape[1])))
