"""The exact minimiser of a problem, proved in rationals and in balls.

- `proving.py` has `prove`, and `path.py` has `knots`.
- A formulation's own file states its problem exactly, and has `minimiser(data, lam, hint, **options)`.
- `checking/` verifies a candidate. With those files, it is all that a proof trusts.
- `searching/` finds the candidate from a solver's hint, and is not trusted.
"""
