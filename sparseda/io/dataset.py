"""What the reader returns."""

from dataclasses import dataclass

from sparseda.core.data import Array


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A matrix with a row per sample, and whatever else its source holds; the rest is None.

    Names are text, in the source's order, and may repeat. `is_test` marks a published test set, and
    `groups` the samples that belong together, such as those of one patient.
    """

    X: Array
    y: Array | None = None
    feature_names: Array | None = None
    sample_names: Array | None = None
    is_test: Array | None = None
    groups: Array | None = None

    def __repr__(self) -> str:
        classes = "no labels" if self.y is None else f"{len(set(self.y.tolist()))} classes"
        return f"Dataset({len(self.X):,} samples, {self.X.shape[1]:,} features, {classes})"
