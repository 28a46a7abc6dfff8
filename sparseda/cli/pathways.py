"""`sparseda pathways`: a permutation test of each gene set in a GMT file."""

from pathlib import Path
from typing import Any

import click

from sparseda import io
from sparseda.cli.data import labelled, reader_flags
from sparseda.cli.output import check_outputs, progress_bar, table, write_csv
from sparseda.core.errors import InputError
from sparseda.io.names import listing


@click.command("pathways", context_settings={"show_default": True})
@click.argument("data")
@click.argument("sets", metavar="SETS.gmt")
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE", help="Write every set's result as CSV."
)
@click.option("--top", type=click.IntRange(0), default=20, help="The number of sets to print.")
@click.option("--permutations", type=click.IntRange(1), default=1000, help="The number of permutations.")
@click.option("--groups", metavar="COLUMN", help="Samples with the same value here are permuted together.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The seed of the permutations.")
@click.option("--jobs", "n_jobs", type=click.IntRange(1), help="Sets to test at once.  [default: all cores]")
@reader_flags
def command(
    data: str,
    sets: str,
    out: Path | None,
    top: int,
    groups: str | None,
    reading: dict[str, Any],
    **params: Any,
) -> None:
    """Test whether the genes of each set, taken together, tell two classes apart.

    DATA is a file whose features are named as the genes in SETS.gmt are.
    """
    check_outputs([out] if out else [], [data, sets, reading["labels"]])
    genes, dataset = io.read_gmt(sets), labelled(data, groups=groups, **reading)
    if dataset.feature_names is None:
        raise InputError(f"{data} has no names for its features, so the sets' genes cannot be found in it")

    from sparseda.pathways import pathway_test

    params |= {"feature_names": dataset.feature_names, "groups": dataset.groups}
    with progress_bar(f"Testing {len(genes):,} sets") as progress:
        found = pathway_test(dataset.X, dataset.y, genes, progress=progress, **params)
    tested = sorted((one for one in found if one.size), key=lambda one: (one.p_value, -one.statistic))
    untested = [one for one in found if not one.size]

    shown = [[s.name, _some(s.selected), s.size, s.statistic, s.p_value, s.q_value] for s in tested[:top]]
    click.echo(f"{len(tested):,} sets tested, with {params['permutations']:,} permutations")
    if shown:
        click.echo("\n" + table([["set", "selected", "genes", "t²", "p", "q"], *shown], left=2))
    if missing := list(dict.fromkeys(gene for one in found for gene in one.missing)):
        click.echo(f"\nGenes that the data lack ({len(missing):,}): {listing(missing)}")
    if untested:
        click.echo(f"Not tested, as the data have none of their genes: {listing([s.name for s in untested])}")
    if out:
        header = ["set", "genes", "statistic", "p_value", "q_value", "lam", "selected", "missing"]
        rows = [[s.name, s.size, s.statistic, s.p_value, s.q_value, s.lam] for s in tested]
        rows += [[s.name, 0, "", "", "", ""] for s in untested]
        lists = [[";".join(s.selected), ";".join(s.missing)] for s in tested + untested]
        write_csv([header, *(row + more for row, more in zip(rows, lists, strict=True))], out)


def _some(genes: tuple[str, ...]) -> str:
    return ", ".join(genes[:4]) + f" and {len(genes) - 4} more" * (len(genes) > 4)
