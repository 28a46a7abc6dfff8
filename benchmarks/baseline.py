"""Our own cells against those of another checkout, such as the last release, row by row in one run."""

import io
import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

SLACK = 1.1  # the most that a cell may have grown
ROUNDS = 3  # the most times that both sides run a row, as long as a cell is above that
Row = dict[str, Any]


class Baseline:
    """A process that runs these benchmarks, with no peers, on the `sparseda` of another checkout."""

    def __init__(self, checkout: Path) -> None:
        self._folder = TemporaryDirectory()
        for package in (checkout.resolve() / "sparseda", Path(__file__).parent):
            Path(self._folder.name, package.name).symlink_to(package)
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._worker = subprocess.Popen([sys.executable, "-m", __name__], cwd=self._folder.name, **pipes)

    def measure(self, row: Row) -> Row:
        assert self._worker.stdout is not None
        print(row["job"], row["shape"], file=self._worker.stdin, flush=True)
        return json.loads(self._worker.stdout.readline())

    def keeps_up(self, row: Row, again: Callable[[], Row]) -> bool:
        """Print each cell over the baseline's, and say whether all are within the slack."""
        ours, theirs = [row], [self.measure(row)]
        while max(ratios(ours, theirs).values(), default=0) > SLACK and len(ours) < ROUNDS:
            ours.append(again())
            theirs.append(self.measure(row))
        found = ratios(ours, theirs)
        for cell, ratio in found.items():
            click.echo(
                f"  over the baseline: {ratio:.2f}×{' WORSE' * (ratio > SLACK)}, {cell}, {row['shape']}"
            )
        return max(found.values(), default=0) <= SLACK


def ratios(ours: list[Row], theirs: list[Row]) -> dict[str, float]:
    """For each cell that both sides have, our best figure over theirs."""
    new, old = _best(ours), _best(theirs)
    return {cell: new[cell] / old[cell] for cell in new if old.get(cell)}


def _best(rows: list[Row]) -> dict[str, float]:
    """sparseda's own times and memory. Ratios to a peer follow from those."""
    cells = [
        (t["solver"], t["seconds"]) for r in rows for t in r["timings"] if t["solver"].startswith("sparseda")
    ]
    cells += [(c["what"], c["value"]) for r in rows for c in r["checks"] if c["unit"] != "×"]
    return {cell: min(value for name, value in cells if name == cell) for cell, _ in cells}


if __name__ == "__main__":
    from benchmarks.run import measure

    for line in sys.stdin:
        with redirect_stdout(io.StringIO()):
            measured = measure(*line.split(), 0)
        print(json.dumps(measured), flush=True)
