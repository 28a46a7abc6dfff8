# DSDA by glmnet, which is told not to standardise.
library(glmnet)

default <- function(X, y, lam, control = list()) {
  if (ncol(X) < 2) decline("glmnet needs two columns")
  codes <- length(y) / tabulate(y + 1) * c(-1, 1)
  # glmnet 4 takes these settings as arguments, and would ignore `control` without a word.
  if ("control" %in% names(formals(glmnet))) control <- list(control = control)
  fit <- do.call("glmnet", c(alist(X, codes[y + 1], lambda = lam, standardize = FALSE), control))
  if (fit$jerr != 0) stop("glmnet did not converge")
  list(coef = as.vector(fit$beta), intercept = fit$a0)
}

tight <- function(X, y, lam) default(X, y, lam, list(thresh = 1e-24, maxit = 1e7))
