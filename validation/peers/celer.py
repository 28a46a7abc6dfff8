"""celer's `Lasso`."""

import celer

from sparseda.validation.peers.lasso import Lasso, dsda

_LASSO = Lasso(celer.Lasso, patient_max_iter=100)  # Its default is ample, as it counts working sets.

default = dsda(_LASSO)
tight = dsda(_LASSO, tol=1e-14)
