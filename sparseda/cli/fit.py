"""`sparseda fit`: from a data file to a tuned classifier, an honest error and a list of features."""

import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np

from sparseda.cli.data import labelled, reader_flags
from sparseda.cli.options import formulation_options, with_files
from sparseda.cli.output import check_outputs, printable
from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS

_TABLES = ("features", "tuning", "confusion", "held_out", "performance", "stability", "fdr")
_FIGURES = ("paths", "tuning", "centroids", "heatmap", "samples", "roc", "probabilities")
_PATH = click.Path(path_type=Path)
_METHOD = click.Choice(list(FORMULATIONS), case_sensitive=False)
_PICTURE = click.Choice(["png", "svg", "pdf"], case_sensitive=False)


class _Quoted(click.Command):
    """It keeps its words as they were typed, for the report."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = shlex.join(["sparseda", "fit", *args])
        return super().parse_args(ctx, args)


@click.command("fit", cls=_Quoted, context_settings={"show_default": True})
@click.argument("data")
@click.option(
    "--method", "methods", type=_METHOD, multiple=True, default=["pam"],
    help="The formulation. Any further ones are compared with it on the same folds.",
)  # fmt: skip
@click.option("--out", type=_PATH, metavar="MODEL", help="Save the model to this file.")
@click.option("--report", type=_PATH, metavar="FOLDER", help="Write report.html, tables and plots here.")
@click.option("--plot-format", type=_PICTURE, default="png", help="The format of the report's plots.")
@click.option("--top", type=click.IntRange(0), default=20, help="The number of features to print.")
@click.option("--cpm", is_flag=True, help="Turn counts into counts per million.")
@click.option("--log2", is_flag=True, help="Take log₂(x + OFFSET), after any --cpm.")
@click.option("--offset", type=click.FloatRange(0), help="What --log2 adds.  [default: 1]")
@click.option(
    "--impute", type=click.Choice(["mean", "knn"], case_sensitive=False), help="Fill in missing values."
)
@click.option(
    "--adjust", metavar="COLUMN", multiple=True, help="Take a covariate or batch out of the features."
)
@click.option("--force", metavar="COLUMN", multiple=True, help="The same, and also keep it in the model.")
@click.option("--sample-weight", metavar="COLUMN", help="How many times each sample counts.")
@click.option(
    "--lam",
    type=lambda text: text if text == "paper" else float(text),
    metavar="NUMBER|paper",
    help="Use this λ, or the formulation's own rule for it, and do not tune.",
)
@click.option(
    "--n-features", type=click.IntRange(1), help="Keep at most this many features, and do not tune."
)
@click.option("--folds", "cv", type=click.IntRange(2), default=10, help="The folds that tune λ.")
@click.option(
    "--outer-folds", type=click.IntRange(0), default=5, help="The folds that estimate the error, or 0."
)
@click.option(
    "--repeats", type=click.IntRange(1, 1000),
    help="Times that the outer folds are dealt.  [default: 1, or up to 20 for a report or a comparison]",
)  # fmt: skip
@click.option(
    "--scoring", help="accuracy, gmean, likelihood, brier or a scorer's name.  [default: the method's]"
)
@click.option("--one-se", is_flag=True, help="Take the sparsest model within one standard error of the best.")
@click.option(
    "--groups",
    metavar="COLUMN",
    help="Samples with the same value here stay in one fold; or none.  [default: a patient or donor column]",
)
@click.option(
    "--priors", help="uniform, or CLASS=NUMBER,... for every class.  [default: the classes' shares]"
)
@click.option(
    "--calibrate/--no-calibrate", default=True, help="Fit a tuned model's probabilities to its folds."
)
@click.option("--standardize/--no-standardize", default=None, help="[default: for the direction methods]")
@click.option(
    "--seed", "random_state", type=click.IntRange(0, 2**32 - 1), help="Shuffle the rows into folds."
)
@click.option("--jobs", "n_jobs", type=click.IntRange(1), help="Folds to run at once.  [default: all cores]")
@formulation_options
@reader_flags
def command(
    data: str, methods: tuple[str, ...], out: Path | None, report: Path | None, plot_format: str, top: int,
    cpm: bool, log2: bool, offset: float | None, adjust: tuple[str, ...], sample_weight: str | None,
    outer_folds: int, repeats: int | None, groups: str | None, priors: str | None, options: dict[str, Any],
    reading: dict[str, Any], **params: Any,
) -> None:  # fmt: skip
    """Tune and save a classifier, estimate its error, and rank its features.

    DATA is a CSV, TSV, xlsx, Parquet, ARFF, .npz, .h5ad or R file, a 10x folder, or one of prostate, srbct,
    breast_cancer and wine.
    """
    rows = [FORMULATIONS[method] for method in dict.fromkeys(methods)]
    rows[0].filled({name: None for name in options if not any(name in row.options for row in rows)})
    for wrong, message in (
        (params["lam"] is not None and params["n_features"], "give --lam or --n-features, not both"),
        (outer_folds == 1, "--outer-folds is 2 or more, or 0 for no estimate of the error"),
        (len(rows) > 1 and params["lam"] is not None, "--lam means another thing to each method; give one"),
        (len(rows) > 1 and not outer_folds, "methods are compared on the outer folds, so some are needed"),
        (offset is not None and not log2, "--offset belongs to --log2"),
        (sample_weight in (*adjust, *params["force"]), "the samples' weights cannot be a covariate too"),
    ):
        if wrong:
            raise click.UsageError(message)
    files = [
        "report.html",
        *(f"{name}.csv" for name in _TABLES),
        *(f"{name}.{plot_format}" for name in _FIGURES),
    ]
    outputs = [*([out] if out else []), *(report / file for file in files if report)]
    check_outputs(outputs, [data, reading["labels"]], report)
    columns = list(dict.fromkeys([*adjust, *params["force"], *filter(None, [sample_weight])]))
    dataset = labelled(
        data,
        groups=None if groups == "none" else groups,
        covariates=columns,
        missing=bool(params["impute"]),
        **reading,
    )

    from sparseda.classifiers import CLASSIFIERS, CPM, Log2
    from sparseda.cli import study as run
    from sparseda.core.data import check_classes
    from sparseda.report.study import Study

    params |= {"priors": _priors(priors, np.asarray(dataset.y)), "force": list(params["force"]) or None}
    params, options = {k: v for k, v in params.items() if v is not None}, with_files(options, dataset)
    models = [
        CLASSIFIERS[row.name](**params, **{k: options[k] for k in options if k in row.options})
        for row in rows
    ]
    steps = [CPM()] * cpm + [Log2(1.0 if offset is None else offset)] * log2
    if groups is None:
        dataset, groups = run.by_subject(dataset)
    study = Study(Path(data).name, dataset, steps, models, sample_weight, reading["drop"], groups)
    for row in rows:
        check_classes(study.classes, study.counts, row)
    run.fit(study, saving=bool(out))
    run.assess(study, outer_folds, repeats or (None if report or len(rows) > 1 else 1))
    run.list_features(study, top)
    run.save(study, out, report, plot_format, outputs, click.get_current_context().meta["typed"])
    for what, path in (("the model to", out), ("report.html, tables and plots in", report)):
        if path:
            click.echo(f"Saved {what} {printable(path)}", err=True)


def _priors(text: str | None, y: Array) -> Any:
    if text is None or text.lower() == "uniform":
        return text and "uniform"
    classes = {str(label): label for label in np.unique(y).tolist()}
    # A class's name may hold a comma or an equals sign, so look for the names, the longest first.
    pair = rf" *({'|'.join(map(re.escape, sorted(classes, key=len, reverse=True)))}) *=([^,=]+)(?:,|$)"
    with suppress(ValueError):
        if re.fullmatch(f"(?:{pair})+", text):
            return {classes[name]: float(share) for name, share in re.findall(pair, text)}
        return [float(share) for share in text.split(",")]
    example = ",".join(f"{name}=1" for name in classes)
    raise InputError(f"--priors is uniform, or a number for each class as in {example!r}, not {text!r}")
