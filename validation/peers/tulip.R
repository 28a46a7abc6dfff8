# DSDA, two-class SOS, FSDA and MSDA by TULIP, which wants the labels 1..K. `tol` is its `eps`.
library(TULIP)

supported <- function(X) if (ncol(X) < 2) decline("TULIP needs two columns")

direct <- function(X, y, lam, tol = 1e-7) {
  supported(X)
  as.vector(TULIP::dsda(X, y = y + 1, lambda = lam, eps = tol)$beta[-1, 1])
}

# SOS() reports the lambda that it is given times sqrt(pi1 * pi2), and the convention is about that one.
scoring <- function(X, y, lam, tol = 1e-7) {
  supported(X)
  rbind(as.vector(TULIP::SOS(X, y + 1, lambda = lam / sqrt(mean(y) * (1 - mean(y))), eps = tol)$beta))
}

# ROAD() chooses its own values of lambda. The nearest is taken, and the audit judges the answer there.
normalised <- function(X, y, lam, tol = 1e-7) {
  supported(X)
  fit <- TULIP::ROAD(X, y + 1, eps = tol)
  nearest <- which.min(abs(fit$lambda - lam))
  list(coef = fit$beta[, nearest], lam = fit$lambda[nearest])
}

# With two classes msda() calls dsda(), which solves another problem. The convention declines those.
multiclass <- function(X, y, lam, tol = 1e-4) {
  if (ncol(X) > 2000) decline("above 2,000 columns TULIP changes the algorithm")
  fit <- TULIP::msda(X, y = y + 1, lambda = lam, dfmax = ncol(X), eps = tol, sml = min(1e-6, tol^2 * 100))
  t(as.matrix(fit$beta[[1]]))
}
