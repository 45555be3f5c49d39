"""The library's version, which the build reads too."""

__version__ = "0.2.0"

WRITTEN_BY = f"bridgecontract {__version__}"
"""What contracts and reports record about the release that wrote them."""
