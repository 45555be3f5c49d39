"""What changed between two contracts, and which term moved each bound."""

from bridgecontract.release.diff.difference import Difference, difference_of

__all__ = ["Difference", "difference_of"]
