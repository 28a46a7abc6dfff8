"""Files that appear whole or not at all, alone or together."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

_DRAFTS: ContextVar[dict[Path, Path]] = ContextVar("drafts")  # the target of each draft that waits


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device cannot be replaced
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".sparseda-{secrets.token_hex(8)}.tmp")
    try:
        with together(), open(draft, "xb") as file:
            _DRAFTS.get()[draft] = target
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, f"could not write {path}: {error.strerror or error}") from error


@contextmanager
def together(stale: Iterable[Path] = ()) -> Iterator[None]:
    """What `atomic` writes in this block appears when it ends, and the other `stale` files go then."""
    if _DRAFTS.get(None) is not None:
        yield
        return
    drafts: dict[Path, Path] = {}
    token = _DRAFTS.set(drafts)
    try:
        yield
        with _uninterrupted():
            for draft, target in drafts.items():
                os.replace(draft, target)
            for path in stale:
                if path.is_file() and path.resolve() not in drafts.values():
                    path.unlink()
    finally:
        _DRAFTS.reset(token)
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C until the block has ended. It reaches only the main thread."""
    if threading.current_thread() is not threading.main_thread() or not signal.getsignal(signal.SIGINT):
        yield
        return
    caught = []
    handler = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)
