# MGSDA by the package of that name. It standardises the columns, and gives coefficients in X's units.
library(MGSDA)

default <- function(X, y, lam, tol = 1e-6) {
  if (any(apply(X, 2, sd) < 1e-13)) decline("MGSDA refuses constant columns")
  t(dLDA(X, y + 1, lambda = lam, eps = tol, maxiter = if (tol < 1e-6) 1e6 else 1000))
}
