# SOS by sparseLDA. Its `stop` is the l1 penalty, and it leaves out zero features and zero directions.
library(sparseLDA)

default <- function(X, y, lam, ridge = 0, tol = 1e-6) {
  set.seed(1)
  fit <- sda(X, factor(y), lambda = ridge, stop = lam, tol = tol, maxIte = if (tol < 1e-6) 1000 else 100)
  beta <- matrix(fit$beta, length(fit$varIndex))
  coef <- matrix(0, max(y), ncol(X))
  coef[seq_len(ncol(beta)), fit$varIndex] <- t(beta)
  coef
}
