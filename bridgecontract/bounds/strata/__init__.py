"""Bounds on independent strata, which are classes or groups.

`mixture` bounds the worst mix of them, `linear` a fixed combination of their means, `quotient` the
ratio of two, and `spread` the gap or ratio between the extremes. The other modules serve these.
"""
