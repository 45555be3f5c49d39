"""Excess risk within a norm-bounded linear class.

`rules` holds bounds that are functions of a few stored numbers. `curvature` and `floor` reduce rows
to such numbers, and are not loaded when a contract is evaluated. `cells` reaches the Bayes rule
where inputs repeat.
"""
