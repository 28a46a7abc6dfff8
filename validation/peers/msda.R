# MSDA by msda, which wants the labels 1..K, and by default stops at as many features as there are rows.
library(msda)

default <- function(X, y, lam, tol = 1e-4) {
  if (ncol(X) > 2000) decline("msda stores the whole covariance matrix")
  solve <- function() msda(X, y + 1, lambda = lam, dfmax = ncol(X), eps = tol, sml = min(1e-6, tol^2 * 100))
  fit <- if (max(y) > 1) solve() else tryCatch(solve(), error = function(e) {
    stop("msda() raises an error on a problem with two classes\n", conditionMessage(e), call. = FALSE)
  })
  t(as.matrix(fit$theta[[1]]))
}
