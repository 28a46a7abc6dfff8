# $title against proved minimisers. This file is yours to edit: sparseda does not replace it.

# `y` holds the class codes 0 to K - 1. Return $returns.
# Call skip("why") for input that your package does not support.
solver <- function(X, y, lam) {
  stop("call your package here")
}

for (case in sparseda_cases("$name")) {
  test_that(case$$title, {
    expect_optimal(solver(case$$X, case$$y, case$$lam), case)
  })
}
