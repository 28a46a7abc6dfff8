# Serve an R function over the protocol: Rscript worker.R FILE NAME. Base R is enough.
#
# The function takes (X, y, lam), with y in 0..K-1, and any options that it names. It returns the
# coefficients, or a list with `coef`; for a path, a list of those. It may call decline("why"),
# and stop("why") where no solution exists.

decline <- function(why) stop(errorCondition(why, class = "declined"))

local({
  json <- function(x) {
    joined <- function(open, items, close) paste0(open, paste(items, collapse = ","), close)
    if (is.character(x)) return(joined('"', gsub('["\\\\[:cntrl:]]', " ", x), '"'))
    if (is.list(x) && is.null(names(x))) return(joined("[", vapply(x, json, ""), "]"))
    if (is.list(x)) return(joined("{", sprintf('"%s":%s', names(x), vapply(x, json, "")), "}"))
    if (length(dim(x)) == 2) return(joined("[", apply(as.matrix(x), 1, json), "]"))
    joined("[", ifelse(is.finite(x), sprintf("%.17g", as.double(x)), "null"), "]")
  }
  send <- function(text) {
    cat("sparseda: ", text, "\n", sep = "")
    flush(stdout())
  }
  answer <- function(x) if (is.list(x)) Filter(is.numeric, lapply(x, function(a) if (isS4(a)) as.matrix(a) else a)) else x
  # An error is deliberate if it comes from stop(), and R's own packages did not call that.
  deliberate <- function() {
    stops <- Filter(function(i) identical(sys.function(i), stop), seq_len(sys.nframe()))
    callers <- vapply(sys.parents()[stops], function(i) environmentName(topenv(sys.frame(i))), "")
    length(stops) > 0 && !callers[length(stops)] %in% c("base", "stats", "methods", "utils", "Matrix")
  }

  arguments <- commandArgs(trailingOnly = TRUE)
  options(warn = 1)
  source(arguments[1])
  solver <- get(arguments[2], globalenv(), mode = "function")
  input <- file("stdin", "r")
  send('{"ready": 1}')
  while (length(header <- scan(input, "", nlines = 1, quiet = TRUE))) {
    lam <- scan(input, nlines = 1, quiet = TRUE)
    y <- scan(input, 0L, nlines = 1, quiet = TRUE)
    X <- matrix(scan(input, nlines = length(y), quiet = TRUE), length(y), byrow = TRUE)
    settings <- header[-(1:4)]
    given <- setNames(lapply(sub(".*=", "", settings), type.convert, as.is = TRUE), sub("=.*", "", settings))
    if (!"..." %in% names(formals(solver))) given <- given[names(given) %in% names(formals(solver))]
    failure <- "error"
    send(tryCatch(
      {
        result <- withCallingHandlers(
          do.call("solver", c(alist(X, y, lam), given)),
          error = function(e) if (deliberate()) failure <<- "refuse"
        )
        if (header[1] == "path" && !is.list(result)) stop("a path must return a list, with one answer per lambda")
        json(list(answers = lapply(if (header[1] == "path") unname(result) else list(result), answer)))
      },
      declined = function(e) json(list(decline = conditionMessage(e))),
      error = function(e) json(setNames(list(conditionMessage(e)), failure))
    ))
  }
})
