"""What is asked of some rows: the options, and what is known of each model's output."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

from bridgecontract.base.errors import require
from bridgecontract.heldout.columns import name_of
from bridgecontract.heldout.grouping import GROUPS, Grouping
from bridgecontract.heldout.headline import claims_of
from bridgecontract.metrics.catalog import IDEALS
from bridgecontract.metrics.statistics import Statistic
from bridgecontract.metrics.targets import Abstaining, CostMatrix, ErrorRate, Reads, Target
from bridgecontract.records.claims import Claim
from bridgecontract.records.evidence.shift import LabelShift, ScoreMix, SubgroupMix
from bridgecontract.records.keywords import ClassOptions, Options, ScoreKind, ScoreOptions
from bridgecontract.records.signatures import Holds, keywords_of

LABELS, SCORES, COMPARATOR = "labels", "scores", "comparator"
REPEATS = "repeat_labels"
JUDGE, COMPARATOR_JUDGE = "judge", "comparator_judge"
ROW_KEYWORDS = {
    name: each.holds
    for name, each in (keywords_of(Options) | keywords_of(ScoreOptions)).items()
    if each.holds
}
"""The keywords that give a column of the rows. Each is that column's role."""


@dataclass(frozen=True)
class Scorer:
    """The model or its comparator."""

    role: str
    threshold: float | None = None
    kind: ScoreKind | None = None
    """None where only the values can tell."""
    classes: tuple[str, ...] | None = None
    """The model's own `classes_`, which its scores follow whichever class is the positive one."""
    headings: tuple[str, ...] = ()
    """The names of its columns, where they have any."""
    decides: bool = False
    """Whether its own predictions come beside its scores, under `decisions_role`."""
    borrows_threshold: bool = False
    """A comparator that is cut at the model's threshold, unless it holds decisions."""


@dataclass(frozen=True)
class Request:
    """Everything that is settled before a row is read."""

    options: Options
    scorers: tuple[Scorer, ...]
    ideal: str | None = None
    """A comparator that no column stands for."""
    also_reads: tuple[Reads, ...] = ()
    """Forms of output that the caller needs, besides those of the target and the claims."""
    attribute: str | None = None
    """Among several: the one that the rows are split by, while it is being counted."""
    has_challenger: bool = False
    """Whether the second scorer is a challenger, with which no claim compares."""

    def __post_init__(self) -> None:
        options, reads = self.options, self.target.reads
        given = {*options, *(each.role for each in self.scorers)}
        for name, keyword in keywords_of(Options).items():
            if name in options and keyword.needs:
                require(keyword.needs in given, f"{name}= needs {keyword.needs}= as well")
            if name in options and name in keywords_of(ClassOptions):
                require(self.target.has_classes, f"{name}= does not apply: there are no classes")
        for claim in self.claims:
            require(
                self.target.has_classes or not isinstance(claim.topic.metric, Statistic),
                f"{claim.metric} is for a classifier, but this target has no classes",
            )
            lack = claim.topic.metric.unfit_under(self.target)
            require(lack is None, f"{claim.metric} {lack}")
        require(
            ("amounts" in options) == bool(self.amount_caps),
            "amounts= and Costs(..., max_amount=...) go together: one large amount could hold most "
            "of the loss, so declare the most that any row can have",
        )
        require(
            not (self.binned and self.target.unfit_to_read(self.binned)),
            f"ScoreMix needs a score on each row, and {reads} have none. Declare another shift",
        )
        require(
            self.target != Abstaining(),
            "say when the model abstains, as Abstaining(below=0.8) or Abstaining(value=-1)",
        )
        what = {"predictions": "a regression", "losses": "a loss or a score of your own"}
        require(
            "actions" in self.reads or all(each.threshold is None for each in self.scorers),
            f"{what.get(reads, 'this target')} takes no threshold",
        )
        require(
            (options.get("weight_by") == "row") == ("max_cluster_rows" in options),
            'weight_by="row" and max_cluster_rows= go together: one cluster could hold most rows, '
            "so declare the most that any can have",
        )
        cap = options.get("max_weight", 2)
        require(isinstance(cap, Real), f"max_weight= takes a number, got {cap!r:.60}")
        require(
            not 0 < float(cap or 0) <= 1,
            "no weight is above 1, so these look like chances of being sampled. Pass one over each "
            "chance. If they are weights that were scaled down, divide them and max_weight= by "
            "the least",
        )
        require(
            "groups" in options
            or not (self.declared_groups or isinstance(options.get("shift"), SubgroupMix)),
            "subgroups are named, so pass the group of each row as groups=",
        )
        require(
            not self.binned or (reads != "losses" and self.scorers[0].kind != "classes"),
            "ScoreMix needs the model's scores. For bins of your own, pass them as groups= with "
            "shift=SubgroupMix()",
        )
        self.grouping.require_known(self.claims)
        require(
            not (self.grouping.several and isinstance(options.get("shift"), SubgroupMix)),
            "SubgroupMix gives shares to the groups of one column, but groups= holds several",
        )

    @property
    def amount_caps(self) -> list[float]:
        """One for each target whose costs are multiplied by amounts."""
        targets = [self.target, *(claim.target for claim in self.claims)]
        return [each.amount_cap for each in targets if each and each.amount_cap]

    @cached_property
    def grouping(self) -> Grouping:
        return Grouping.of(self.options.get("groups"))

    @property
    def columns(self) -> dict[str, Any]:
        """The columns among the options, or their headings, by role."""
        options: Mapping[str, Any] = self.options
        others = {
            role: options[role] for role in ROW_KEYWORDS if role in options and role != GROUPS
        }
        grouping = self.grouping
        return {grouping.role(name): each for name, each in grouping.columns.items()} | others

    @cached_property
    def by_attribute(self) -> dict[str, "Request"]:
        """With several attributes: this request for each, by the role of its column."""
        several = self.grouping.several
        return {self.grouping.role(name): replace(self, attribute=name) for name in several}

    def is_split_for(self, claim: Claim) -> bool:
        """Whether the rows are now split by the groups that a claim means."""
        return not self.grouping.several or claim.topic.attribute == self.attribute

    @cached_property
    def target(self) -> Target:
        return self.options.get("target") or ErrorRate()

    @cached_property
    def comparator(self) -> str | None:
        """What the headline is compared with: the declared name, or the one that claims use."""
        claimed = {claim.comparator for claim in self.options.get("claims") or ()}
        names = {*claimed, self.options.get("comparator_name")} - {None, *IDEALS}
        listed = sorted(map(str, names))
        if len(self.scorers) == 1 or self.has_challenger:
            require(not names, f"a claim compares with {listed}, so pass that model as comparator=")
            return self.ideal
        require(len(names) <= 1, f"there is one comparator, but it has the names {listed}")
        return next(iter(names), "incumbent")

    @cached_property
    def claims(self) -> tuple[Claim, ...]:
        """Without the claims on each group that the headline brings, which need no other sums."""
        return claims_of(self.target, self.options, self.comparator, {})

    @cached_property
    def reads(self) -> frozenset[Reads]:
        """The forms of output that the target and the claims are computed from."""
        metrics = (claim.topic.metric for claim in self.claims)
        own = (self.target.reads, self.binned or self.target.reads, *self.also_reads)
        return frozenset({*own, *self.target.also_reads, *(m.reads(self.target) for m in metrics)})

    @property
    def binned(self) -> Reads | None:
        """The form of output that is put into bins, under a change of score mix."""
        if not isinstance(shift := self.options.get("shift"), ScoreMix):
            return None
        if not self.target.has_classes:
            return "predictions"
        return "scores" if shift.edges else "probabilities"

    def holds(self, role: str) -> Holds:
        """The form in which a column is wanted."""
        if (keyword := role.partition("[")[0]) in ROW_KEYWORDS:
            return ROW_KEYWORDS[keyword]
        if role not in (SCORES, COMPARATOR) or not self.target.has_classes:
            return "names" if self.target.has_classes else "numbers"
        if self.reads == {"answers"}:
            return "names"
        if self.reads == {"sets"}:
            return "either"
        scorer = self.scorers[role == COMPARATOR]
        is_cut = scorer.threshold is not None and not scorer.borrows_threshold
        if scorer.kind not in (None, "classes") or is_cut or self.reads != {"actions"}:
            return "numbers"
        return "either"

    @cached_property
    def listed_classes(self) -> tuple[str, ...] | None:
        """Every class, if they are listed."""
        if (given := self.options.get("classes")) is not None:
            return tuple(map(name_of, given))
        if self.scorers[0].classes is None and isinstance(self.target, CostMatrix):
            return tuple(self.target.classes)
        return self.scorers[0].classes

    @cached_property
    def declared_classes(self) -> tuple[str, ...]:
        """Every class that the user names. Such a name keeps its spelling, and is not doubted."""
        shift, positive = self.options.get("shift"), self.options.get("positive")
        shared = shift.shares or () if isinstance(shift, LabelShift) else ()
        named = [] if positive is None else [name_of(positive)]
        return (*named, *shared, *(self.listed_classes or ()))

    @cached_property
    def declared_groups(self) -> tuple[str, ...]:
        shift, listed = self.options.get("shift"), self.options.get("group_names")
        claims = filter(self.is_split_for, self.options.get("claims") or ())
        claimed = [group for claim in claims for group in claim.groups]
        named = [name_of(each, spell_booleans=True) for each in (() if listed is None else listed)]
        named = self.grouping.names_within(self.attribute, named)
        shared = shift.shares or () if isinstance(shift, SubgroupMix) else ()
        return tuple(dict.fromkeys([*claimed, *named, *shared]))


def decisions_role(role: str) -> str:
    return f"predictions of {role}"
