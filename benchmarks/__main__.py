"""Measure every figure, in one table for each module that has `measure()`."""

import argparse
import importlib
import os
import pkgutil
import re
from pathlib import Path

import benchmarks

# One BLAS thread for the library and its peers alike; this must be set before NumPy loads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
MARK = "<!-- The sections below are written by python -m benchmarks --write. -->\n"


def measured(topic: str) -> str | None:
    """Print each figure beside its target, and return the section, which has no targets."""
    module = importlib.import_module(f"benchmarks.{topic}")
    if not hasattr(module, "measure"):
        return None
    print(f"\n{topic}", flush=True)
    lines = [f"## {topic.capitalize()}", "", module.__doc__.strip(), ""]
    lines += ["| Figure | Value | Detail |", "|---|---|---|"]
    for figure in module.measure():
        print(f"{figure.row()} {figure.against_target()}", flush=True)
        lines.append(figure.row())
    return "\n".join(lines)


def write(section: str) -> None:
    """Put it in the place of the section of the same title."""
    head, _, tail = PAGE.read_text().partition(MARK)
    sections = [*re.split(r"^(?=## )", tail, flags=re.MULTILINE)[1:], section]
    by_title = {each.partition("\n")[0]: each.strip() for each in sections}
    PAGE.write_text(head + MARK + "".join(f"\n{by_title[title]}\n" for title in sorted(by_title)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help="all of them by default")
    parser.add_argument("--write", action="store_true", help="put them in docs/benchmarks.md")
    given = parser.parse_args()
    modules = [each.name for each in pkgutil.iter_modules(benchmarks.__path__)]
    for topic in given.topics or [name for name in modules if name != "__main__"]:
        if (section := measured(topic)) and given.write:
            write(section)
