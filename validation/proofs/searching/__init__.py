"""From a solver's hint to a candidate that a checker will accept.

Nothing here is trusted. A mistake in this folder can lose a proof, but cannot make a false one.
"""
