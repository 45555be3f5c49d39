"""The table of features itself."""

from itertools import combinations

import pytest

import bridgecontract as bc
from bridgecontract.heldout.combinations import (
    BEST_OF_MANY,
    BY_KEYWORD,
    CANDIDATES,
    CODEBOOKS,
    REGRET_FROM_ROWS,
)

FEATURES = [*BY_KEYWORD.values(), BEST_OF_MANY, CANDIDATES, CODEBOOKS, REGRET_FROM_ROWS]


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_refuses_a_keyword_that_it_does_not_know(feature):
    feature.require_takes(["claims", "groups", "owner"])
    with pytest.raises(bc.InputError, match="new_column="):
        feature.require_takes(["claims", "new_column"])


@pytest.mark.parametrize(("first", "second"), list(combinations(BY_KEYWORD, 2)))
def test_two_features_agree_on_whether_they_go_together(first, second):
    assert (second in BY_KEYWORD[first].takes) == (first in BY_KEYWORD[second].takes)


@pytest.mark.parametrize("keyword", ["clusters", "sample_weight"])
def test_no_refusal_advises_forgetting_how_the_rows_were_drawn(keyword):
    with pytest.raises(bc.InputError, match=f"with {keyword}=. Declare its size$"):
        BY_KEYWORD["deployment_scores"].require_takes([keyword])
