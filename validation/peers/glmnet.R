# DSDA and MGSDA by glmnet, which is told not to standardise. `tol` is its `thresh`.
library(glmnet)

fitted <- function(X, response, family, lam, tol) {
  if (ncol(X) < 2) decline("glmnet needs two columns")
  control <- list(thresh = tol)
  if (tol < 1e-7) control$maxit <- 1e7  # A tolerance under the default needs more passes.
  # glmnet 4 takes these settings as arguments, and would ignore `control` without a word.
  if ("control" %in% names(formals(glmnet))) control <- list(control = control)
  fit <- do.call("glmnet", c(alist(X, response, family = family, lambda = lam, standardize = FALSE), control))
  if (fit$jerr != 0) decline("glmnet says that it did not converge")
  fit
}

default <- function(X, y, lam, tol = 1e-7) {
  codes <- length(y) / tabulate(y + 1) * c(-1, 1)
  fit <- fitted(X, codes[y + 1], "gaussian", lam, tol)
  list(coef = as.vector(fit$beta), intercept = fit$a0)
}

# Any centred scores with orthogonal columns of length sqrt(n) will do.
grouped <- function(X, y, lam, tol = 1e-7) {
  scores <- sqrt(length(y)) * qr.Q(qr(model.matrix(~ factor(y))))[, -1]
  if (max(y) == 1) return(as.vector(fitted(X, scores, "gaussian", lam, tol)$beta))
  do.call(rbind, lapply(fitted(X, scores, "mgaussian", lam, tol)$beta, as.vector))
}

tight <- function(X, y, lam) default(X, y, lam, tol = 1e-24)
grouped_tight <- function(X, y, lam) grouped(X, y, lam, tol = 1e-24)
