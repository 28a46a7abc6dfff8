# PAM by pamr, which gives the shrunken centroids. They are put back on the scale of d.
library(pamr)

default <- function(X, y, lam) {
  if (ncol(X) < 2) decline("pamr needs two columns")
  capture.output(fit <- pamr.train(list(x = t(X), y = factor(y)), threshold = lam))
  centroids <- pamr.predict(fit, t(X), lam, type = "centroid")
  t((centroids - fit$centroid.overall) / fit$sd) / as.vector(fit$se.scale)
}
