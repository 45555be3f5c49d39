"""Print the audit as Markdown tables. The status is 1 if a case fails or a fault survives."""

import argparse
import sys
from collections.abc import Iterable

from benchmarks.audit.tables import Line, case_lines, mutation_lines, write_page


def _printed(lines: Iterable[Line]) -> tuple[str, bool]:
    text, sound = "", True
    for line, well in lines:
        print(line, flush=True)
        text, sound = f"{text}{line}\n", sound and well
    return text, sound


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.audit", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="part of a name or a topic")
    parser.add_argument("--quick", action="store_true", help="the slice that the tests run")
    parser.add_argument("--seed", type=int, default=0, help="another set of samples")
    parser.add_argument("--mutations", action="store_true", help="break the library on purpose")
    parser.add_argument("--write", action="store_true", help="put all tables in docs/audit.md")
    given = parser.parse_args(arguments)
    effort = {"quick": given.quick, "seed": given.seed}
    if not given.write:
        lines = mutation_lines if given.mutations else case_lines
        return 0 if _printed(lines(given.only, **effort))[1] else 1
    if given.only or given.mutations:
        parser.error("--write runs everything: leave out the name and --mutations")
    results, held = _printed(case_lines("", **effort))
    mutations, caught = _printed(mutation_lines("", **effort))
    options = " --quick" * given.quick + f" --seed {given.seed}" * bool(given.seed)
    write_page(results, mutations, command=f"{parser.prog} --write{options}")
    return 0 if held and caught else 1


if __name__ == "__main__":
    sys.exit(main())
