"""skglm's `Lasso`."""

import skglm

from sparseda.validation.peers.lasso import Lasso, dsda

_LASSO = Lasso(skglm.Lasso, patient_max_iter=50)  # Its default is ample, as it counts working sets.

default = dsda(_LASSO)
tight = dsda(_LASSO, tol=1e-12)
