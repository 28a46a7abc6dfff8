"""Gene sets in a GMT file: a line for each, with its name, a description and its genes between tabs."""

import os
from pathlib import Path

from sparseda.core.errors import InputError

MAX_BYTES = 200 * 10**6


def read_gmt(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """The genes of each set, by its name, in the file's order. The file is UTF-8."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; unpack it, or save it as UTF-8") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for gene sets")
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        name, *rest = (cell.strip() for cell in line.split("\t"))
        if not (name or any(rest)):
            continue
        if not (name and rest):
            raise InputError(f"{path}, line {number}: a name, a description and genes must be between tabs")
        if name in sets:
            raise InputError(f"{path}, line {number}: there is already a set called {name!r}")
        sets[name] = [gene for gene in rest[1:] if gene]
    if not sets:
        raise InputError(f"{path} holds no gene sets")
    return sets
