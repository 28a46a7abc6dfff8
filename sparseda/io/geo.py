"""What a GEO series matrix says of its samples, in the lines above its table."""

import re
from collections import defaultdict
from functools import partial

import numpy as np

from sparseda.io.grid import Grid, from_rows, matching
from sparseda.io.table import Table


def samples(grid: Grid) -> Table | None:
    """If this is such a file, a row for each sample: its accession, characteristics and other lines.

    A characteristic is a cell `key: value`, on any line. The second channel's keys end in ":ch2".
    """
    height, width = grid.filled.shape
    if not any(text.startswith("!") for text in grid.texts(range(min(height, 10)), 0)):
        return None
    lines = grid.each(partial(matching, "!Sample_.+"), range(height), 0)[:, 0]
    rows = [grid.texts(i, range(width)) for i in np.flatnonzero(lines)]
    accessions = next((row for row in rows if row[0] == "!Sample_geo_accession"), None)
    if accessions is None:
        return None
    filled = [j for j in range(1, width) if accessions[j]]
    columns: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        channel = re.fullmatch(r"!Sample_characteristics_(?:ch1|(ch\d))", row[0])
        for j in filter(row.__getitem__, filled):
            key, colon, value = (part.strip() for part in row[j].partition(":"))
            if channel and key and colon:
                columns[f"{key}:{channel[1]}" if channel[1] else key][j].append(value)
            else:
                columns[row[0]][j].append(row[j])
    headers = ["sample", *sorted(columns, key=lambda header: header[0] == "!")]
    body = ([accessions[j], *("; ".join(columns[header][j]) for header in headers[1:])] for j in filled)
    table = from_rows(f"the table of samples in {grid.name}", [headers, *body])
    return Table(table, np.arange(len(filled)) + 1, np.arange(len(headers)), headers)
