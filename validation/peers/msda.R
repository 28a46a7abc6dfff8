# MSDA by msda, which wants the labels 1..K, and by default stops at as many features as there are rows.
library(msda)

default <- function(X, y, lam) {
  if (ncol(X) > 2000) decline("msda stores the whole covariance matrix")
  t(as.matrix(msda(X, y + 1, lambda = lam, dfmax = ncol(X))$theta[[1]]))
}
