"""All that a proof trusts, besides FLINT's arithmetic and each formulation's statement of its problem.

A checker takes a candidate and verifies conditions that make it a minimiser, or raises `NotProvedError`. It
does not matter where the candidate came from. docs/appendix/proofs.md gives the arguments.
"""
