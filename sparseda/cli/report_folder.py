"""The folder of a report, in which only what an earlier report wrote may be replaced.

Each report leaves a record of its files' SHA-256 digests. A file that is not in the record, or has changed
since, is the user's.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sparseda.core.errors import InputError
from sparseda.io.atomic import atomic, together
from sparseda.io.names import listing

RECORD = ".sparseda-report.json"
PLOT_FORMATS = ("png", "svg", "pdf")
_TABLES = (
    "features",
    "tuning",
    "confusion",
    "sensitivity",
    "held_out",
    "misclassified",
    "performance",
    "stability",
    "fdr",
)
_FIGURES = ("paths", "tuning", "centroids", "heatmap", "samples", "roc", "probabilities")


@dataclass(frozen=True)
class ReportFolder:
    """The folder at `path`, which need not exist yet, for a report whose plots are in `plot_format`."""

    path: Path
    plot_format: str

    def affected_files(self) -> list[Path]:
        """Every file that the report may write or remove."""
        names = dict.fromkeys([*_file_names(self.plot_format), *self._recorded(), RECORD])
        return [self.path / name for name in names]

    def refuse_users_files(self) -> None:
        """Raise an `InputError` if the report would replace or remove a file that is not its own."""
        recorded = self._recorded()
        users_files = []
        for file in self.affected_files():
            if file.name == RECORD or not os.path.lexists(file):
                continue
            if (
                file.is_symlink()
                or not file.is_file()
                or _digest(file.read_bytes()) != recorded.get(file.name)
            ):
                users_files.append(file.name)
        if not users_files:
            return
        if recorded:
            reason = "which the last report there did not write, or which changed since"
        else:
            reason = "with no record that a report wrote them (earlier releases kept none)"
        raise InputError(
            f"the report would replace or remove {listing(users_files, 20)} in {self.path}, {reason}; "
            "move or delete them, or choose another folder"
        )

    @contextmanager
    def replacing(self, files: dict[str, bytes]) -> Iterator[None]:
        """Put `files` in place of the last report, together with whatever the block writes atomically."""
        self.refuse_users_files()  # The user may have saved a file there during the fit.
        digests = {name: _digest(content) for name, content in files.items()}
        record = json.dumps({"sha256": digests}, indent=2).encode()
        self.path.mkdir(parents=True, exist_ok=True)
        with together(stale=[self.path / name for name in self._recorded()]):
            for name, content in {**files, RECORD: record}.items():
                with atomic(self.path / name) as file:
                    file.write(content)
            yield

    def _recorded(self) -> dict[str, str]:
        """The digests of the last report's files, by name. A name that no report has is ignored."""
        record = self.path / RECORD
        if not os.path.lexists(record):
            return {}
        try:
            digests = dict(json.loads(record.read_bytes())["sha256"])
        except (ValueError, KeyError, TypeError, OSError):
            raise InputError(
                f"{record} is not a report's record; delete it, or choose another folder"
            ) from None
        possible = {name for suffix in PLOT_FORMATS for name in _file_names(suffix)}
        return {name: digest for name, digest in digests.items() if name in possible}


def _file_names(plot_format: str) -> list[str]:
    tables = [f"{name}.csv" for name in _TABLES]
    figures = [f"{name}.{plot_format}" for name in _FIGURES]
    return ["report.html", *tables, *figures]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
