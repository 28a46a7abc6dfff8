"""The CLS files of GSEA and GenePattern: a class for each sample, in the data's order."""

from dataclasses import replace

from sparseda.core.errors import InputError
from sparseda.io.grid import Grid, from_rows
from sparseda.io.names import listing

START = rb"\s*\d+[ \t]+\d+[ \t]+1\s*[\r\n]#"


def readings(name: str, text: str) -> dict[str, Grid]:
    """The classes as a table of one column.

    Labels that are not the classes' names stand for them in order of first use, by GSEA's rule. By
    GenePattern's, 0 is the first name. If the two differ there are two tables, called as in "1=tumor".
    """
    counts, _, rest = text.partition("#")
    (n, k, _), (second, *lines) = map(int, counts.split()), rest.splitlines() or [""]
    classes, labels = second.split(), " ".join(lines).split()
    used = list(dict.fromkeys(labels))
    if len(labels) != n or len(classes) != k or len(used) > k:
        raise InputError(
            f"{name} announces {n} samples in {k} classes, but has {len(labels)} labels of {len(used)} kinds "
            f"and the class names {listing(classes)}"
        )
    numbers, orders = list(map(str, range(k))), [classes]
    if not set(used) <= set(classes):
        orders = [numbers] if set(used) <= set(numbers) else []
        if len(used) == k and used not in orders and (orders or set(used).isdisjoint(classes)):
            orders.insert(0, used)
    if not orders:
        raise InputError(f"{name}: the labels {listing(used)} do not fit the class names {listing(classes)}")
    j = next((j for j in range(k) if orders[0][j] != orders[-1][j]), 0)
    tables = {}
    for order in orders:
        meant = dict(zip(order, classes, strict=True))
        table = from_rows(name, [["class"], *([meant[label]] for label in labels)])
        tables[f"{order[j]}={classes[j]}"] = replace(table, in_order=True)
    return tables
