# DSDA and two-class SOS by TULIP, which wants the labels 1 and 2.
library(TULIP)

supported <- function(X) if (ncol(X) < 2) decline("TULIP needs two columns")

direct <- function(X, y, lam) {
  supported(X)
  as.vector(TULIP::dsda(X, y = y + 1, lambda = lam)$beta[-1, 1])
}

# SOS() reports the lambda that it is given times sqrt(pi1 * pi2), and the convention is about that one.
scoring <- function(X, y, lam) {
  supported(X)
  rbind(as.vector(TULIP::SOS(X, y + 1, lambda = lam / sqrt(mean(y) * (1 - mean(y))))$beta))
}
