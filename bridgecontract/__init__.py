"""What can we prove about the decision this model will make?

The public names are listed in `__init__.pyi`, and each is loaded on first use.
"""

import lazy_loader

from bridgecontract.base.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
