"""celer's `Lasso`."""

from celer import Lasso

from sparseda.validation.peers.lasso import dsda

default = dsda(Lasso)
tight = dsda(Lasso, tol=1e-14)
