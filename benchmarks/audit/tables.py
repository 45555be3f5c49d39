"""The audit's findings as Markdown, for the terminal and for the manual."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.audit.cases import Case, Finding, overlooked
from benchmarks.audit.catalog import TOPICS
from benchmarks.audit.mutations import MUTATIONS
from bridgecontract.base.files import write_atomically

PAGE = Path(__file__).parents[2] / "docs" / "audit.md"
MARK = "<!-- python -m benchmarks.audit --write replaces everything below this line. -->\n"

Line = tuple[str, bool]
"""Some text, and whether all is well with what it reports."""


def case_lines(only: str, *, quick: bool, seed: int) -> Iterator[Line]:
    """Run the cases whose name or topic holds some text, each also under its fault."""
    sound = []
    for topic, cases in TOPICS.items():
        chosen = [case for case in cases if only.lower() in f"{topic} {case.name}".lower()]
        if chosen:
            head = _head("Case", "Method", "Allowed", "Missed", "Interval", "Slack", "Catches")
            yield f"\n### {topic}\n\n{head}", True
        for case in chosen:
            line = _case_line(case, case.run(quick=quick, seed=seed))
            sound.append(line[1])
            yield line
    yield f"\n{sum(sound)} of {len(sound)} cases hold and catch their fault.", bool(sound)


def mutation_lines(only: str, *, quick: bool, seed: int) -> Iterator[Line]:
    """Apply the mutations whose name holds some text."""
    caught = []
    yield _head("Mutation", "Caught by", "Allowed", "Missed", "Interval"), True
    for mutation in MUTATIONS:
        if only.lower() in mutation.name.lower():
            finding = mutation.run(quick=quick, seed=seed)
            case = "**nothing**" if finding.holds else mutation.caught_by
            caught.append(not finding.holds)
            yield _row(mutation.name, case, *_rates(finding)), caught[-1]
    yield f"\n{sum(caught)} of {len(caught)} mutations are caught.", bool(caught)


def write_page(results: str, mutations: str, *, command: str) -> None:
    """Replace the generated part of the manual's page."""
    prose, mark, _ = PAGE.read_text(encoding="utf-8").partition(MARK)
    tables = f"\n## Results\n\nFrom `{command}`.\n{results}\n## Mutations\n\n{mutations}"
    write_atomically(PAGE, prose + mark + tables)


def _case_line(case: Case, finding: Finding) -> Line:
    name = case.name + (f" ({finding.statement})" if finding.statement else "")
    name += "" if finding.holds else " **failed**"
    slack = "" if finding.slack is None else f"{finding.slack:.2g}"
    blind = overlooked(case)
    catches = "**nothing**" if blind else case.fault.name
    return _row(name, finding.method, *_rates(finding), slack, catches), finding.holds and not blind


def _rates(finding: Finding) -> tuple[str, str, str]:
    """The cells Allowed, Missed and Interval."""
    least, greatest = f"{finding.least:.2%}", f"{finding.greatest:.2%}"
    interval = "" if least == greatest else f"{least} to {greatest}"
    return f"{100 * finding.allowed:.3g}%", f"{finding.rate:.2%}", interval


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _head(*titles: str) -> str:
    return f"{_row(*titles)}\n{'|---' * len(titles)}|"
