"""Choosing λ, and calibrating the probabilities, from rows that a fit did not see.

- `folds` deals the rows, and `parallel` runs a job on each fold, within the memory that `footprint` allows.
- `fold_path` follows one fold's path, and `cross_validation` advances all of them together. `tested` holds
  the evidence that they give for their test rows.
- `calibration` turns that evidence into probabilities, and `losses` and `scoring` into a score for each λ.
  `validation` takes each stretch of the path through those steps.
- `stopping` says when the path has gone far enough, and `choice` picks a λ on it.
"""
