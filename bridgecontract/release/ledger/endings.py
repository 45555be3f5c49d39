"""Which other contracts a revocation or an alarm ends."""

from collections.abc import Mapping
from dataclasses import dataclass

from bridgecontract.records.decision import Subject
from bridgecontract.records.evidence.shift import NoShift
from bridgecontract.records.ledger import Added, Alarmed, Revoked, Trial
from bridgecontract.release.ledger.identity import contents_of

ABOUT_DEPLOYMENT = ("population-changed", "monitor-alarm")


@dataclass(frozen=True)
class Ending:
    """A revocation or an alarm, with what the ledger knows of the contract that it names."""

    number: int
    event: Revoked | Alarmed
    recorded: Added | None

    @property
    def trial(self) -> Trial | None:
        return self.event.trial or (self.recorded.trial if self.recorded else None)

    def reaches(self, added: Added) -> bool:
        """Whether it ends a contract that may have used the same rows."""
        event, trial = self.event, self.trial
        if event.contract.evidence == added.contract.evidence:
            return True
        # Two entries that were both written without these rules keep the meaning that they had.
        if trial is None or (event.trial is None and added.trial.version is None):
            return False
        if isinstance(event, Alarmed) and event.trigger in ABOUT_DEPLOYMENT:
            return not self._is_weaker(added, trial)
        return _is_same_model(event.contract.subject, trial, added.contract.subject, added.trial)

    def _is_weaker(self, added: Added, refuted: Trial) -> bool:
        """Whether a contract allows more shift than the refuted one, and claims less."""
        from bridgecontract.release.policy.shifts import covers

        trial = added.trial
        if trial.bounds == {} or (trial.bounds is None and added.outcome.verdict != "certified"):
            return True
        if trial.version and (trial.shift is None or isinstance(trial.shift, NoShift)):
            return False
        if trial.shift and refuted.shift and covers(refuted.shift, trial.shift):
            return False
        if refuted.bounds == {}:
            return True
        ours, theirs = _bounds(trial, added, refuted), _bounds(refuted, self.recorded, trial)
        common = ours.keys() & theirs.keys()
        return bool(common) and all(ours[claim] > theirs[claim] for claim in common)


def _bounds(trial: Trial, added: Added | None, other: Trial) -> Mapping[str, float]:
    """An entry that holds only its headline's bound is taken to have the other's headline."""
    if trial.bounds is not None:
        return trial.bounds
    if not (added and other.bounds) or added.outcome.bound is None:
        return {}
    headline = next(iter(other.bounds))
    return {headline: added.outcome.bound * (-1 if headline.startswith("lower") else 1)}


def _is_same_model(subject: Subject, trial: Trial, other_subject: Subject, other: Trial) -> bool:
    """Of two trials on the same rows. Without a digest of each model, equal results are enough."""
    if trial.digest == other.digest or (subject.version and subject == other_subject):
        return True
    same_content = contents_of(trial.sets) == contents_of(other.sets) != []
    same_results = trial.measured is not None and trial.measured == other.measured
    if subject.digest and other_subject.digest:
        return subject.digest == other_subject.digest or (same_content and same_results)
    return same_content or same_results
