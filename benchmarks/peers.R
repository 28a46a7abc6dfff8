# glmnet and pamr, as a program for timing.program. A peer gives the call to time, and its coefficients.
arguments <- commandArgs(trailingOnly = TRUE)
file_of <- function(name) file.path(arguments[2], name)
input <- function(name) readBin(file_of(name), "double", file.size(file_of(name)) / 8)
y <- input("y")
lams <- input("lams")
if (file.exists(file_of("classes"))) y <- matrix(y, length(input("classes")))
X <- matrix(input("X"), NROW(y))

lasso <- function(X, control = list()) list(
  call = function() glmnet::glmnet(X, y, lambda = lams, standardize = FALSE, control = control),
  coefs = function(fit) as.matrix(fit$beta)
)

grouped <- function(X, control = list()) list(
  call = function() glmnet::glmnet(X, y, "mgaussian", lambda = lams, standardize = FALSE, control = control),
  coefs = function(fit) aperm(simplify2array(lapply(fit$beta, as.matrix)), c(1, 3, 2))
)

peers <- list(
  "mgaussian" = grouped,
  "mgaussian tight" = function(X) grouped(X, list(thresh = 1e-18, maxit = 1e8)),
  "multinomial cv.glmnet" = function(X) list(
    call = function() glmnet::cv.glmnet(X, y, family = "multinomial", foldid = input("folds")),
    coefs = function(fit) NULL
  ),
  "glmnet" = lasso,
  "glmnet tight" = function(X) lasso(X, list(thresh = 1e-19, maxit = 1e8)),
  "cv.glmnet" = function(X) {
    folds <- input("folds")
    list(
      call = function() glmnet::cv.glmnet(X, y, lambda = lams, foldid = folds, standardize = FALSE),
      coefs = function(fit) as.matrix(fit$glmnet.fit$beta)
    )
  },
  "pamr.train" = function(X) {
    data <- list(x = t(X), y = factor(y))
    list(
      call = function() pamr::pamr.train(data, threshold = rev(lams)),
      coefs = function(fit) {
        centroids <- pamr::pamr.predict(fit, data$x, lams[length(lams) %/% 2 + 1], type = "centroid")
        t(t((centroids - fit$centroid.overall) / fit$sd) / as.vector(fit$se.scale))
      }
    )
  },
  "pamr.fdr" = function(X) {
    data <- list(x = t(X), y = factor(y))
    fit <- pamr::pamr.train(data, threshold = rev(lams)) # not timed
    list(call = function() pamr::pamr.fdr(fit, data), coefs = function(fit) NULL)
  },
  "pamr.cv" = function(X) {
    data <- list(x = t(X), y = factor(y))
    folds <- split(seq_along(y), input("folds"))
    fit <- pamr::pamr.train(data, threshold = 0) # pamr.cv needs a fit, which is not timed
    fit$threshold <- rev(lams)
    fit$nonzero <- rep(1, length(lams))
    list(call = function() pamr::pamr.cv(fit, data, folds = folds), coefs = function(fit) NULL)
  }
)

sink(nullfile()) # pamr prints its progress
say <- function(line) {
  sink()
  cat(line, "\n")
  flush(stdout())
  sink(nullfile())
}
varied <- head(which(X[1, ] != X[2, ]), 5)
peers[[arguments[1]]](X[, varied])$call()
peer <- peers[[arguments[1]]](X)
say("warm")
times <- c()
while (sum(times) < as.numeric(arguments[if (length(times) > 1) 3 else 4])) {
  start <- Sys.time()
  fit <- peer$call()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  say("ran")
}
writeBin(c(min(times), peer$coefs(fit)), file_of("answer"))
