"""Which features go with which. A feature refuses every keyword that it is not known to take."""

from collections.abc import Collection
from dataclasses import dataclass

from bridgecontract.base.errors import InputError, require
from bridgecontract.heldout.request import COMPARATOR_JUDGE, JUDGE, Request
from bridgecontract.metrics.metric import Mean
from bridgecontract.records.evidence.shift import Ball, LabelShift, NoShift, SubgroupMix
from bridgecontract.records.keywords import TableOptions
from bridgecontract.records.signatures import keywords_of

_HARMLESS = {
    *(k for k, each in keywords_of(TableOptions).items() if each.panel in ("Decision", "Release")),
    *("claims", "limit", "confidence", "testing", "shift", "groups", "group_names"),
    *("ids", "train_ids", "holdout_name", "holdout_from"),
}
"""They leave each row what it is, so every feature takes them."""

_COMPANIONS = {"max_weight", "sampled_by", "weight_by", "comparator_judge"}
"""Each is accepted only beside another keyword, which speaks for it."""

_DISPENSABLE = {"method", "repeat_labels"}
"""Only these may be advised away. To leave out clusters or weights would give a false bound."""


@dataclass(frozen=True)
class Feature:
    """Something whose proof covers only some kinds of rows."""

    takes: Collection[str]
    """The keywords that its proof covers, besides the harmless ones."""
    problem: str
    """With {} for what it cannot take."""
    otherwise: str
    """How to do without the feature, as the end of a sentence."""

    def obstacle_among(self, keywords: Collection[str]) -> str | None:
        return min(set(keywords) - {*self.takes, *_HARMLESS, *_COMPANIONS}, default=None)

    def require_takes(self, keywords: Collection[str]) -> None:
        if keyword := self.obstacle_among(keywords):
            raise self.refusal(f"{keyword}=", f"Leave out {keyword}=" * (keyword in _DISPENSABLE))

    def refusal(self, subject: str, instead: str) -> InputError:
        way_out = f"{instead}, or {self.otherwise}" if instead else self.otherwise.capitalize()
        return InputError(f"{self.problem.format(subject)}. {way_out}")


_SIZES = ("counts", "amounts")
_CLUSTERS = ("clusters", "max_cluster_rows")
_DEPLOYMENT = ("deployment_scores", "deployment_groups")
_NOT_MEASURED = ("a shift cannot be measured together with {}", "declare its size")

BY_KEYWORD = {
    "deployment_scores": Feature(
        {*_SIZES, *_DEPLOYMENT, "method", "judge", "repeat_labels"}, *_NOT_MEASURED
    ),
    "deployment_groups": Feature(
        {*_SIZES, *_DEPLOYMENT, "method", "judge", "repeat_labels", "sample_weight"}, *_NOT_MEASURED
    ),
    "stopping": Feature(
        {*_SIZES, *_CLUSTERS, "sample_weight"},
        "{} has no anytime bound",
        "fix the number of rows in advance and leave out stopping=",
    ),
    "judge": Feature(
        {*_SIZES, *_DEPLOYMENT, "clusters"},
        "no bound with a judge takes {}",
        "certify the rows that have a gold score, without judge=",
    ),
    "missing_labels": Feature(
        {*_SIZES, *_CLUSTERS, "method", "sample_weight"},
        "{} needs a label on every row, so it cannot take missing_labels=",
        "certify a random sample of rows that are all labeled",
    ),
    "sample_weight": Feature(
        {*_SIZES, *_CLUSTERS, "method", "stopping", "missing_labels", "deployment_groups"},
        "{} has no bound for rows with sample_weight=",
        "certify a plain random sample",
    ),
}
"""The features that a keyword turns on."""

BEST_OF_MANY = Feature(
    {*_SIZES, *_CLUSTERS, *_DEPLOYMENT, "method", "stopping", "judge", "repeat_labels"},
    "a comparison with the best of many models needs a label on every row and rows of equal "
    "weight, so it cannot go with {}",
    "claim only what one model does, alone or against a frozen one",
)
REGRET_FROM_ROWS = Feature(
    {*_DEPLOYMENT, "counts", "method", "repeat_labels"},
    "needs plain, independent rows, so it cannot go with {}",
    "compare with a frozen model",
)
CANDIDATES = Feature(
    {*_DEPLOYMENT, "amounts", "clusters", "method", "stopping"},
    "a choice among candidates needs a label on every row, only one, and rows or clusters of equal "
    "weight, so it cannot go with {}",
    "choose the model on other rows and certify it alone",
)
CODEBOOKS = Feature(
    {*_DEPLOYMENT, "method", "stopping"},
    "k-means takes no {}, only one independent row at a time",
    "certify a plain random sample",
)


def require_combinable(request: Request) -> None:
    """Refuse features that no rule covers together."""
    options, shift = request.options, request.options.get("shift")
    for keyword, feature in BY_KEYWORD.items():
        if keyword in options:
            feature.require_takes(options.keys() - {keyword})
    if request.ideal or any(claim.topic.is_ideal for claim in request.claims):
        BEST_OF_MANY.require_takes(options)
    require(
        (COMPARATOR_JUDGE in options) == (JUDGE in options and len(request.scorers) == 2),
        "to compare two models with a judge, give comparator= with judge= and comparator_judge= "
        "together",
    )
    require(
        not ("clusters" in options and isinstance(shift, LabelShift)),
        "label shift is not defined for clusters, whose rows can differ in class. "
        "Declare a LikelihoodRatio or a SubgroupMix instead",
    )
    if options.get("method") == "kl":
        for topic in (claim.topic for claim in request.claims):
            require(
                isinstance(topic.metric, Mean),
                f'method="kl" bounds only means, and {topic.name} is not one. Leave out method=',
            )
    if "missing_labels" in options and not isinstance(shift, NoShift | Ball | SubgroupMix | None):
        instead = "Declare a LikelihoodRatio or a TotalVariation that holds it"
        raise BY_KEYWORD["missing_labels"].refusal("this kind of shift", instead)
