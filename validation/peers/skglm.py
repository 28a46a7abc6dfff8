"""skglm's `Lasso`."""

from skglm import Lasso

from sparseda.validation.peers.lasso import dsda

default = dsda(Lasso)
tight = dsda(Lasso, tol=1e-12)
