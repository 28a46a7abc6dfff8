"""Hypothesis as an iterator, which leaves no trace and works inside another hypothesis test."""

import threading
from collections.abc import Callable, Generator, Mapping
from queue import SimpleQueue
from typing import Any
from unittest import mock

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.strategies import SearchStrategy

from sparseda.validation.strategies import Case

# Hypothesis mixes in the constants that it finds in whatever local modules are loaded, and caches them
# in the current folder. One seed would then give different cases, and it has no setting to prevent that.
_LOCAL_CONSTANTS = "hypothesis.internal.conjecture.providers.HypothesisProvider._maybe_draw_constant"


class _Closed(BaseException):
    """The caller wants no more cases."""


def search(
    strategies: Mapping[str, SearchStrategy[Case]], size: int, seed: Any, steer: bool = False
) -> Generator[tuple[Case, Callable[[float], None]], None, None]:
    """Up to `size` cases of each strategy, with a function to score each. `steer` seeks higher scores.

    Hypothesis keeps its state by thread, so it gets one of its own, and the candidate stays in the caller's.
    """
    drawn: SimpleQueue[Any] = SimpleQueue()
    scored: SimpleQueue[list[float] | None] = SimpleQueue()

    def hand_over(case: Case) -> None:
        drawn.put(case)
        if (scores := scored.get()) is None:
            raise _Closed
        for score in scores:
            hypothesis.target(float(score))

    def run() -> None:
        settings = hypothesis.settings(
            max_examples=size,
            phases=[Phase.generate, Phase.target] if steer else [Phase.generate],
            backend="hypothesis",
            database=None,
            deadline=None,
            derandomize=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        try:
            for key, strategy in strategies.items():
                hypothesis.seed(f"{seed} {key}")(settings(hypothesis.given(strategy)(hand_over)))()
            drawn.put(None)
        except BaseException as error:
            drawn.put(error)

    with mock.patch(_LOCAL_CONSTANTS, lambda *_, **__: None, create=True):  # noqa: PT008 (a mock logs every call)
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            while isinstance(item := drawn.get(), Case):
                scores: list[float] = []
                yield item, scores.append
                scored.put(scores)
            if item is not None:
                raise item
        finally:
            scored.put(None)
            thread.join()
