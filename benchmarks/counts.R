# Multinomial cv.glmnet on a sparse matrix, as a program for timing.program. X has a row for each entry.
file_of <- function(name) file.path(commandArgs(trailingOnly = TRUE)[2], name)
input <- function(name) readBin(file_of(name), "double", file.size(file_of(name)) / 8)
entries <- matrix(input("X"), ncol = 3)
X <- Matrix::sparseMatrix(entries[, 1], entries[, 2], x = entries[, 3], dims = input("shape"), index1 = FALSE)
y <- factor(input("y"))
invisible(loadNamespace("glmnet"))
cat("warm\n")
flush(stdout())
seconds <- system.time(glmnet::cv.glmnet(X, y, family = "multinomial"))[["elapsed"]]
cat("ran\n")
writeBin(seconds, file_of("answer"))
