"""The catalog is the only place that knows a rate."""

import shutil
import subprocess
import sys
from pathlib import Path

import bridgecontract as bc

ENTRY = """
    "caught": Rate("share of rows that are caught positives", True, table=((0, 0), (0, 1))),
"""


def test_a_new_rate_is_one_entry_in_one_file(tmp_path):
    shutil.copytree(Path(bc.__file__).parent, tmp_path / "bridgecontract")
    catalog, start = (
        tmp_path / "bridgecontract/metrics/catalog.py",
        "METRICS: dict[str, Metric] = {\n",
    )
    catalog.write_text(catalog.read_text().replace(start, start + ENTRY))
    (tmp_path / "rows.csv").write_text("y,flag\n" + "1,1\n1,0\n0,0\n0,1\n0,0\n" * 200)
    (tmp_path / "policy.toml").write_text(
        'format = "bridgecontract-policy/1"\n[[claims]]\nmetric = "caught"\nat_least = 0.15'
    )

    def run(line):
        command = [sys.executable, "-m", "bridgecontract", *line.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    run(
        "certify rows.csv --label y --score flag --claim caught>=0.1 "
        "--shift none --owner me -o c.json"
    )
    report = " ".join(run("check c.json --policy policy.toml").stdout.split())
    assert "share of rows that are caught positives is at least 0.179" in report
