"""Finding columns, features and samples by name. An exact name wins over one in another spelling."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from sparseda.core.errors import InputError


def as_text(value: Any) -> str:
    """A stored value as a spreadsheet shows it: the name 1001 does not become 1001.0."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def tidy(text: str) -> str:
    """Text without padding, and with one spelling for spaces and accents that look the same."""
    return unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def texts(values: Any) -> list[str]:
    """Stored names, if there are any, as `tidy` text."""
    return [] if values is None else [tidy(as_text(value)) for value in np.asarray(values, object).tolist()]


def key(name: str) -> str:
    """What the spellings of a name share: TP53 and tp53, or 21652 and 21652.0."""
    return name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else name.casefold()


def places(wanted: Iterable[str], names: Sequence[str]) -> list[list[int]]:
    """For each wanted name, every position that it has among `names`."""
    folded = defaultdict(list)
    for position, name in enumerate(names):
        folded[key(name)].append(position)
    found = ((name, folded.get(key(name), [])) for name in map(tidy, wanted))
    return [[at for at in alike if names[at] == name] or alike for name, alike in found]


def find(name: str, names: Sequence[str]) -> list[int]:
    """Every position of one name."""
    name, folded = tidy(name), key(tidy(name))
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if key(other) == folded]


def align(features: Sequence[str], needed: Iterable[int], names: Sequence[str]) -> list[int]:
    """The position among `names` of each of the `needed` members of `features`.

    A name that repeats is matched by its order, and only if no shared name has changed its place in line.
    """
    if list(features) == list(names):
        return list(needed)
    features, needed, names = texts(features), list(needed), texts(names)
    wanted = [features[j] for j in needed]
    ours, theirs = places(wanted, features), places(wanted, names)
    exact = set(features)
    # A name in another spelling does not stand in if it is a different feature's own name.
    theirs = [
        [at for at in found if names[at] == name or names[at] not in exact]
        for name, found in zip(wanted, theirs, strict=True)
    ]
    if missing := [name for name, found in zip(wanted, theirs, strict=True) if not found]:
        raise InputError(
            f"the data lack {len(missing)} of the {len(wanted)} features needed: {listing(missing)}"
        )
    rows = list(zip(needed, ours, theirs, strict=True))
    if repeated := [features[j] for j, here, there in rows if len(here) + len(there) > 2]:
        shared = exact & set(names)
        in_order = [name for name in features if name in shared] == [name for name in names if name in shared]
        if not in_order or any(len(here) != len(there) for _, here, there in rows):
            raise InputError(
                f"more than one feature is called {listing(dict.fromkeys(repeated))}, and their number or "
                "the order of the features has changed, so they cannot be told apart; rename them"
            )
    return [there[here.index(j)] for j, here, there in rows]


def listing(names: Collection[str], most: int = 12) -> str:
    """Some names for a message, quoted."""
    shown = ", ".join(repr(str(name)[:60]) for name in list(names)[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
