# Serve an R function over the protocol: Rscript worker.R FILE NAME. Base R is enough.
#
# The function takes (X, y, lam), with y in 0..K-1, and any options that it names. It returns the
# coefficients, or a list with `coef`; for a path, a list of those. It may call decline("why"),
# and stop("why") where no solution exists.

decline <- function(why) stop(errorCondition(why, class = "declined"))

local({
  json <- function(x) {
    joined <- function(open, items, close) paste0(open, paste(items, collapse = ","), close)
    if (is.character(x)) return(paste0('"', paste(gsub("[\\\\[:cntrl:]]", " ", chartr('"', "'", x)), collapse = "\\n"), '"'))
    if (is.list(x) && is.null(names(x))) return(joined("[", vapply(x, json, ""), "]"))
    if (is.list(x)) return(joined("{", sprintf("%s:%s", vapply(names(x), json, ""), vapply(x, json, "")), "}"))
    if (length(dim(x)) == 2) return(joined("[", apply(as.matrix(x), 1, json), "]"))
    joined("[", ifelse(is.finite(x), sprintf("%.17g", as.double(x)), "null"), "]")
  }
  send <- function(text) {
    cat("sparseda: ", text, "\n", sep = "")
    flush(stdout())
  }
  # An element that is not numbers is sent empty, so that the audit can list it as not checked.
  numbers <- function(x) {
    if (is.factor(x)) x <- suppressWarnings(as.numeric(as.character(x)))
    if (inherits(x, "Matrix")) x <- as.matrix(x)
    if (is.numeric(x)) x else numeric(0)
  }
  answer <- function(x) if (is.list(x)) lapply(Filter(Negate(is.null), as.list(x)), numbers) else x
  # The calls that led to an error: the first few from the solver on, as R's own traceback() would list them.
  calls <- function() {
    lines <- vapply(sys.calls(), function(call) substr(deparse(call, nlines = 1), 1, 100), "")
    inside <- lines[seq_along(lines) >= match(TRUE, startsWith(lines, "solver("))]
    before_handler <- cumsum(grepl("^(\\.handleSimpleError|stop|h)\\(|^\\(function \\(e\\)", inside)) == 0
    sprintf("  in %s", head(inside[before_handler], 8))
  }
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
  default_of <- function(value) if (is.numeric(value) && is.finite(value)) sprintf("%.17e", value) else "null"
  parameters <- sprintf('"%s":%s', names(formals(solver)), vapply(formals(solver), default_of, ""))
  send(paste0('{"ready": 1, "parameters": {', paste(parameters, collapse = ","), "}}"))
  while (length(header <- scan(input, "", nlines = 1, quiet = TRUE))) {
    lam <- scan(input, nlines = 1, quiet = TRUE)
    y <- scan(input, 0L, nlines = 1, quiet = TRUE)
    X <- matrix(scan(input, nlines = length(y), quiet = TRUE), length(y), byrow = TRUE)
    settings <- header[-(1:4)]
    given <- setNames(lapply(sub(".*=", "", settings), type.convert, as.is = TRUE), sub("=.*", "", settings))
    if (!"..." %in% names(formals(solver))) given <- given[names(given) %in% names(formals(solver))]
    failure <- "error"
    trace <- character(0)
    send(tryCatch(
      {
        result <- withCallingHandlers(
          do.call("solver", c(alist(X, y, lam), given)),
          error = function(e) {
            if (deliberate()) failure <<- "refuse"
            trace <<- calls()
          }
        )
        if (header[1] == "path" && !is.list(result)) stop("a path must return a list, with one answer per lambda")
        json(list(answers = lapply(if (header[1] == "path") unname(result) else list(result), answer)))
      },
      declined = function(e) json(list(decline = conditionMessage(e))),
      error = function(e) json(setNames(list(c(strsplit(conditionMessage(e), "\n")[[1]], trace)), failure))
    ))
  }
})
