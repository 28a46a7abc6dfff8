"""Keep what one thread prints and warns, while the others go on as usual.

Python's own `redirect_stdout` and `catch_warnings` act on the whole process, and two that overlap never
restore it. So the first thread to arrive sets them up for all, and the last to leave takes them down.
"""

import io
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from contextvars import ContextVar
from typing import Any

_SINK: ContextVar[io.TextIOWrapper] = ContextVar("sink")


class _Switch:
    """A stream that is this thread's sink if it has one, and otherwise the `usual` stream."""

    usual: Any = None

    def __getattr__(self, name: str) -> Any:
        return getattr(_SINK.get(self.usual), name)


_OUT: Any = _Switch()
_ERR: Any = _Switch()
_LOCK, _SETUP = threading.Lock(), ExitStack()
_OPEN: set[io.TextIOWrapper] = set()


@contextmanager
def captured() -> Iterator[Callable[[], str]]:
    """Gives a function that returns the start of what the block printed and warned."""
    kept = io.BytesIO()
    sink = io.TextIOWrapper(kept, "utf-8", "replace", write_through=True)
    with _LOCK:
        if not _OPEN:
            _set_up()
        _OPEN.add(sink)
    token = _SINK.set(sink)
    try:
        yield lambda: "" if sink.closed else kept.getvalue()[:2000].decode(errors="replace")
    finally:
        _SINK.reset(token)
        with _LOCK:
            _OPEN.remove(sink)
            if not _OPEN:
                _SETUP.close()


def _set_up() -> None:
    for switch, stream, redirect in (
        (_OUT, sys.stdout, redirect_stdout),
        (_ERR, sys.stderr, redirect_stderr),
    ):
        if stream is not switch:
            switch.usual = stream
        _SETUP.enter_context(redirect(switch))
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if sink := _SINK.get(None):
            print(f"{category.__name__}: {message}", file=sink)
        else:
            usual(message, category, *place)

    _SETUP.enter_context(warnings.catch_warnings(action="always"))
    warnings.showwarning = show  # type: ignore[assignment]
