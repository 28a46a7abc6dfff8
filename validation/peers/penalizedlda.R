# PLDA by penalizedLDA. Its `discrim` is for columns over their within-class deviations.
library(penalizedLDA)

default <- function(X, y, lam, rounds = 20) {
  is_constant <- function(column) all(tapply(column, y, function(values) all(values == values[1])))
  if (any(apply(X, 2, is_constant))) decline("penalizedLDA needs every column to vary within the classes")
  # It returns as many directions as it is asked for, so it is not asked for more than the class means have.
  means <- rowsum(scale(X), y) / tabulate(y + 1)
  rank <- min(qr(means)$rank, max(y))
  fit <- PenalizedLDA(X, y + 1, lambda = lam, K = rank, maxiter = rounds)
  rbind(t(fit$discrim / fit$wcsd.x), matrix(0, max(y) - rank, ncol(X)))
}
