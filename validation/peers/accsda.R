# SOS by accSDA. Its loss is over n, so its `gam` is the ridge over n. It expects centred columns.
library(accSDA)

# `method` is SDAAP, SDAP or SDAD. With `centred_start`, the first scores have mean 0; accSDA's own are 1 to K.
default <- function(X, y, lam, ridge = 0, method = "SDAAP", centred_start = FALSE, tol = 1e-5) {
  if (ridge == 0) decline("accSDA divides by its ridge, so the audit needs one")
  control <- list(PGtol = if (method == "SDAD") c(tol, tol) else tol)
  if (tol < 1e-5) control <- c(control, tol = tol, PGsteps = 1e4)
  if (centred_start) control$initTheta <- cbind(0:max(y) - mean(y))
  set.seed(1)
  fit <- ASDA(
    scale(X, scale = FALSE), factor(y), Om = diag(ncol(X)), gam = ridge / length(y), lam = lam, q = max(y),
    method = method, control = control
  )
  t(fit$beta)
}
