# Written by sparseda, which replaces this file. It needs only base R and testthat.
#
# expect_optimal(answer, case) compares a solver's answer with a minimiser that was proved in exact arithmetic.
# A minimiser need not be unique, and two near copies of a column can all but stand in for each other. So
# directions are compared by what decides the objective: their fitted values, and the size of their penalty.

# The cases of one formulation. Each has `title`, `X`, `y` (the classes, coded from 0) and `lam`.
sparseda_cases <- function(name) {
  dget(testthat::test_path(paste0("sparseda-", name, ".R")))
}

# `answer` is the coefficients, or a list with `coef`. For a path it is a list of those, or a matrix with a
# column for each lambda. `tolerance` is a relative error; 1e-4 goes with an objective that is right to 1e-8.
expect_optimal <- function(answer, case, tolerance = 1e-4, exact_zeros = FALSE) {
  answers <- sparseda_answers(answer, case)
  faults <- character(0)
  if (length(answers) != length(case$lam)) {
    faults <- sprintf("%d answers came for %d values of lambda.", length(answers), length(case$lam))
    answers <- list()
  }
  for (i in seq_along(answers)) {
    fault <- sparseda_fault(answers[[i]], case$coef[[i]], case, tolerance, exact_zeros)
    faults <- c(faults, sprintf("At lambda = %g, %s.", case$lam[i], fault))
  }
  testthat::expect(length(faults) == 0, paste(c(case$title, faults), collapse = "\n"))
  invisible(answer)
}

sparseda_answers <- function(answer, case) {
  if (!case$is_path) return(list(answer))
  if (is.list(answer)) return(answer)
  answer <- as.matrix(answer)
  lapply(seq_len(ncol(answer)), function(i) answer[, i])
}

# What is wrong with one answer, or nothing. `exact` has a column for each feature.
sparseda_fault <- function(answer, exact, case, tolerance, exact_zeros) {
  coef <- if (is.list(answer)) answer[["coef"]] else answer
  coef <- if (is.null(coef)) matrix(0, 0, 0) else as.matrix(coef)
  layouts <- Filter(function(layout) identical(dim(layout), dim(exact)), list(coef, t(coef)))
  if (length(layouts) == 0) {
    return(sprintf("the coefficients are not a %d by %d matrix, or its transpose", nrow(exact), ncol(exact)))
  }
  if (!is.numeric(coef) || !all(is.finite(coef))) return("some coefficients are not finite numbers")

  # A square matrix does not show whether its features are in rows or in columns, so either may be right.
  faults <- lapply(layouts, sparseda_difference, exact, case, tolerance, exact_zeros)
  faults[[which.min(lengths(faults))]]
}

# The same, for coefficients that are laid out as `exact` is.
sparseda_difference <- function(coef, exact, case, tolerance, exact_zeros) {
  errors <- if (case$is_direction) sparseda_direction_errors(coef, exact, case) else sparseda_centroid_error(coef, exact)
  if (!isTRUE(max(errors) <= tolerance)) {
    worst <- order(errors, decreasing = TRUE, na.last = FALSE)[1]
    return(sprintf("the relative error in %s is %.2g, and the tolerance is %g", names(errors)[worst], errors[worst], tolerance))
  }
  spurious <- setdiff(which(colSums(coef != 0) > 0), c(which(colSums(exact != 0) > 0), case$stand_ins))
  if (exact_zeros && length(spurious) > 0) return(paste("these features should be exactly 0:", toString(spurious)))
  character(0)
}

# Fitted values and centroids have no units. Where they are smaller than this, errors are relative to it.
sparseda_least_size <- 0.1

sparseda_centroid_error <- function(coef, exact) {
  c("the shrunken centroids" = max(abs(coef - exact)) / max(abs(exact), sparseda_least_size))
}

sparseda_direction_errors <- function(coef, exact, case) {
  centred <- scale(case$X, scale = FALSE)
  fitted <- centred %*% t(coef)
  right <- centred %*% t(exact)
  if (case$is_rotatable) {  # Any basis of scores will do, so the nearest is taken. For one, that is a sign.
    parts <- svd(crossprod(fitted, right))
    fitted <- fitted %*% parts$u %*% t(parts$v)
  }
  rms <- function(values) sqrt(mean(values^2))
  errors <- c("the fitted values" = rms(fitted - right) / max(rms(right), sparseda_least_size))

  # A solver that standardises penalises each coefficient in units of its column's standard deviation.
  sizes <- sqrt(colSums(coef^2)) * case$units
  right_sizes <- sqrt(colSums(exact^2)) * case$units
  least <- sparseda_least_size / max(apply(centred, 2, rms) / case$units)
  errors["the penalty"] <- abs(sum(sizes) - sum(right_sizes)) / max(sum(right_sizes), least)
  if (case$has_ridge) {
    errors["the ridge penalty"] <- abs(sqrt(sum(sizes^2)) - sqrt(sum(right_sizes^2))) / max(right_sizes, least)
  }
  errors
}
