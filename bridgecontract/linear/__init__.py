"""Linear models: one design matrix, one set of losses and one solver.

The duality gap and the excess rules both stand on these. The solver is never trusted: each of them
proves its own bound from whatever point the solver reaches.
"""
