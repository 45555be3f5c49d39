"""The core install works without the extras, and names the one that a call needs."""

import subprocess
import sys

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "pyarrow", "duckdb", "matplotlib", "pandas"]))
from bridgecontract import *

print(certify_predictions([0, 1] * 50, [0.1, 0.9] * 50, shift=NoShift()).evaluate().verdict)
for call in (lambda: optimization_gap(None, [[0]], [0]), lambda: certify_table("a.csv", loss="l")):
    try:
        call()
    except MissingExtraError as error:
        print(str(error).split()[-1])
"""


def test_every_name_loads_and_a_missing_extra_gives_its_install_command():
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True)
    assert done.stdout.split() == ["certified", '".[sklearn]"', '".[tables]"'], done.stderr
