"""Finding columns, features and samples by name. An exact name wins over one in another letter case."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sparseda.core.errors import InputError
from sparseda.io.grid import texts, tidy


def places(wanted: Iterable[str], names: Sequence[str]) -> list[list[int]]:
    """For each wanted name, every position that it has among `names`."""
    folded = defaultdict(list)
    for position, name in enumerate(names):
        folded[name.casefold()].append(position)
    found = ((name, folded.get(name.casefold(), [])) for name in map(tidy, wanted))
    return [[at for at in alike if names[at] == name] or alike for name, alike in found]


def find(name: str, names: Sequence[str]) -> list[int]:
    """Every position of one name."""
    name = tidy(name)
    folded = name.casefold()
    alike = [at for at, other in enumerate(names) if other.casefold() == folded]
    return [at for at in alike if names[at] == name] or alike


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
    # A name in another case does not stand in if it is a different feature's own name.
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
