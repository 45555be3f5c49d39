import numpy as np
import pytest

from bridgecontract.heldout.shift.score_marks import KEPT, ScoreMarks


def marks(scores):
    return ScoreMarks.of(scores, None)


@pytest.mark.parametrize("values", [1, 10, 100, 300, 1000, 10**9])
def test_new_rows_are_spared_however_many_values_the_model_gives(values):
    rng = np.random.default_rng(values)
    for _ in range(200):
        held_out = rng.integers(values, size=300) / values
        shifted = np.floor(rng.beta(2, 1, rng.choice([25, 3000])) * values) / values
        assert not marks(shifted).were_taken_from(marks(held_out))


def test_a_part_of_more_rows_than_are_kept_is_known():
    held_out, new = np.random.default_rng(0).normal(size=(2, 10 * KEPT))
    assert len(marks(held_out).hashes) == KEPT
    assert marks(held_out[:1000]).were_taken_from(marks(held_out))
    assert not marks(new).were_taken_from(marks(held_out))


def test_batches_and_counts_give_the_marks_of_the_rows():
    rng = np.random.default_rng(0)
    scores, counts = rng.random(3 * KEPT), rng.integers(3, size=3 * KEPT)
    rows = np.repeat(scores, counts)
    added = sum(map(marks, np.array_split(rng.permutation(rows), 3)), ScoreMarks())
    assert added.equals(marks(rows))
    assert ScoreMarks.of(scores, counts).equals(marks(rows))
    assert not ScoreMarks.of(scores, 2 * counts).equals(marks(rows))
