"""Pictures of a path, a fitted classifier or Pipeline, or an `Assessment`.

Each draws on `ax`, or on a new figure, and returns the axes. Colours are Okabe and Ito's, which stay
distinct under colour blindness. Classes also differ by marker or by position, and names are drawn as they
are spelt, never as mathematics. A long name loses its middle. A name in another script, such as Chinese, is
drawn in any installed font that has it. If there is none, it is replaced by "class 3" or "feature 12", which
count from 1.
"""

from sparseda.plots.features import centroids, heatmap
from sparseda.plots.held_out import probabilities, roc
from sparseda.plots.projections import held_out_samples, samples
from sparseda.plots.style import COLORS as COLORS
from sparseda.plots.tuning import coefficient_paths, cv_curve

__all__ = [
    "centroids",
    "coefficient_paths",
    "cv_curve",
    "heatmap",
    "held_out_samples",
    "probabilities",
    "roc",
    "samples",
]
