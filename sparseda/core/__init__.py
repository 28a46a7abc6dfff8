"""What every part shares: checked input, results, errors and the table of formulations.

No statistic that an answer depends on is computed here, so that `reference`, `fast` and the
certificates stay independent witnesses.
"""
