"""The public contract: the stored record, with a clock and a file."""

from collections.abc import Iterable
from dataclasses import fields
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any, Self

from bridgecontract.base.errors import require
from bridgecontract.base.files import FilePath, file_digest
from bridgecontract.base.outputs import write_output
from bridgecontract.base.progress import working
from bridgecontract.base.record import as_utc, fold
from bridgecontract.evaluation.result import Evaluation
from bridgecontract.records.contract import ContractRecord
from bridgecontract.records.evidence.shift import Shift
from bridgecontract.records.fields import TRIGGERS
from bridgecontract.release import storage
from bridgecontract.reports.checked import Checked
from bridgecontract.reports.formats import Format, format_of, render

if TYPE_CHECKING:
    from bridgecontract.evaluation.standing import Circumstances
    from bridgecontract.release.diff import Difference
    from bridgecontract.release.ledger import History, Ledger

Moment = datetime | date | str


class Result(Evaluation):
    """What a contract proves at one time. Print it for the report.

    Attributes:
        contract: The contract.
        circumstances: The time, the fired triggers and any withdrawn evidence.
        claims: The bound on each claim. The first is the headline.
        confidence: The chance that every bound holds; under all-must-pass, that a pass is not
            false.
        spans: The state of the five spans, then of the measurements.
        assumptions: Every assumption, with its status and owner.
        gaps: What stands in the way of a pass, the most pressing first.
        partial: How far the spans reach, where no claim rests on them.
        deadline: When the contract grows too old for the policy that it was held to.
        causes: Where the error comes from, if the evidence can tell.
    """

    def __str__(self) -> str:
        from bridgecontract.reports.text import render_text

        return render_text(Checked(self))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from bridgecontract.reports.page.render import render_fragment

        return render_fragment(Checked(self))

    def report(self, form: Format | str = Format.TEXT) -> str:
        """The report that `check --format` prints.

        Args:
            form: "text", "json", "markdown", "html", "junit" or "in-toto".
        """
        return render([Checked(self)], form)

    def save_report(self, path: FilePath) -> None:
        """Write a report in the format that the file's name asks for.

        Args:
            path: It ends in .txt, .json, .md, .html, .xml or .jsonl.
        """
        write_output(path, self.report(format_of(path)))

    def to_data(self) -> dict[str, Any]:
        """What `check --format json` prints."""
        from bridgecontract.reports.data import as_data

        return as_data(Checked(self))


class Contract(ContractRecord):
    """Claims about a model's decision, and the evidence for them."""

    def evaluate(
        self,
        at: Moment | None = None,
        *,
        model_file: FilePath | None = None,
        comparator_file: FilePath | None = None,
        fired: Iterable[str] = (),
        ledger: "Ledger | History | FilePath | None" = None,
    ) -> Result:
        """Recompute every bound and give the verdict.

        Args:
            at: The time to evaluate at. Now by default.
            model_file: The model's file or folder. Any but the certified one expires the contract.
            comparator_file: The same for the comparator.
            fired: The triggers that have fired, such as "data-changed".
            ledger: A ledger or its file. It adds its alarms, and withdraws evidence that is
                revoked, overspent or not recorded in it.

        Examples:
            >>> import bridgecontract as bc
            >>> losses = [0] * 95 + [1] * 5
            >>> contract = bc.certify_losses(losses, shift=bc.NoShift(), issued="2030-01-01")
            >>> [str(contract.evaluate(at).verdict) for at in ("2030-06-01", "2031-06-01")]
            ['certified', 'open']
        """
        from bridgecontract.evaluation.evaluator import evaluate

        circumstances = self._circumstances(at, (model_file, comparator_file), fired)
        if ledger is not None:
            from bridgecontract.release.ledger import Findings, history_of

            circumstances = Findings(history_of(ledger), self).applied_to(circumstances)
        found = evaluate(self, circumstances)
        return Result(**{field.name: getattr(found, field.name) for field in fields(found)})

    @working("Finding the largest shift")
    def largest_shift(self, claim: int = 0, *, at: Moment | None = None) -> dict[str, Shift | None]:
        """For each kind of shift, the largest under which a claim's limit still holds.

        It is None where the limit is not met even without shift. Each answer holds on its own with
        the claim's confidence.

        The kinds are "total variation", "likelihood ratio", "chi-square" and "KL", with "label
        shift" and "subgroup mix" where the rows are split by class or by group.

        Args:
            claim: The claim's position. The headline is 0.
            at: The time to evaluate at. Now by default.
        """
        from bridgecontract.evaluation.what_if import ShiftExplorer

        explorer = ShiftExplorer(self, self.claims[self._index(claim)], self._circumstances(at))
        return {family.name: explorer.largest(family) for family in explorer.families()}

    @working("Forecasting the rows")
    def forecast_rows(self, claim: int = 0, *, at: Moment | None = None) -> int | None:
        """A forecast of the further labeled rows that would meet a claim's limit.

        It supposes that they look like today's. None means that no number would do.

        Args:
            claim: The claim's position. The headline is 0.
            at: The time to evaluate at. Now by default.
        """
        from bridgecontract.evaluation.claims import settle
        from bridgecontract.evaluation.routes import Bridge
        from bridgecontract.evaluation.standing import review
        from bridgecontract.evaluation.what_if import more_rows

        bridge = Bridge(self, review(self, self._circumstances(at)))
        return more_rows(bridge, settle(bridge, self.claims[self._index(claim)]).result)

    @working("Comparing")
    def diff(self, new: "Contract", *, at: Moment | None = None) -> "Difference":
        """What changed from this contract to a newer one, and which term moved each bound.

        Each is evaluated as of its issue time by default, so that an expired one keeps its bounds.

        Args:
            new: The later contract.
            at: A time at which to evaluate both.
        """
        from bridgecontract.release.diff import difference_of

        return difference_of(self.evaluate(at or self.issued), new.evaluate(at or new.issued))

    def save(self, path: FilePath) -> None:
        """Write the contract as JSON, atomically. It replaces no file but another contract.

        Args:
            path: The file.
        """
        storage.write_record(self, path)

    def to_json(self) -> str:
        """The text that `save` writes."""
        return storage.to_json(self)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a contract from text.

        Args:
            text: What `to_json` gave.
        """
        return storage.from_json(cls, text, "contract")

    def _index(self, claim: int) -> int:
        last = len(self.claims) - 1
        require(claim in range(last + 1), f"claim is a position from 0 to {last}, got {claim!r}")
        return claim

    def _circumstances(
        self,
        at: Moment | None,
        files: tuple[FilePath | None, ...] = (None, None),
        fired: Iterable[str] = (),
    ) -> "Circumstances":
        from bridgecontract.evaluation.standing import Circumstances

        events = set(map(fold, [fired] if isinstance(fired, str) else fired))
        require(events <= set(TRIGGERS), f"the triggers are {list(TRIGGERS)}, got {sorted(events)}")
        certified = {"model": self.subject.digest, "comparator": self.comparator_digest}
        changed = {
            whose: (found, digest)
            for (whose, digest), file in zip(certified.items(), files, strict=True)
            if file is not None and (found := file_digest(file)) != digest
        }
        events.update(["model-changed"] if changed else [])
        now = datetime.now(UTC) if at is None else as_utc(at)
        return Circumstances(now, frozenset(events), changed_files=changed)


def load(path: FilePath) -> Contract:
    """Read a contract file. A malformed one raises an error that names the field.

    Args:
        path: The JSON file.
    """
    return storage.read_record(Contract, path)
