"""What is stored about a held-out set."""

import numpy as np

from bridgecontract.heldout.stored.rows_record import rows_of

NOTHING = dict.fromkeys(
    ("digest", "name", "ids_digest", "id_hashes", "label_counts", "labels_hash")
)


def described(rows=100, **facts):
    return rows_of(**NOTHING | facts, rows=rows)


def hashes(count, seed=0):
    return np.random.default_rng(seed).integers(0, 2**64, count, dtype=np.uint64)


def test_labels_are_known_whatever_their_spelling():
    usual = described(label_counts={"0": 70, "1": 30})
    assert usual == described(label_counts={"yes": np.int64(30), "maybe": 0, "no": 70})
    assert usual != described(label_counts={"0": 71, "1": 29})
    assert described(labels_hash=5) != described(labels_hash=6)
    assert described().labels_digest is None


def test_the_sketch_ignores_order_and_never_changes():
    ids = np.arange(64, dtype=np.uint64) ** np.uint64(3) * np.uint64(0x9E3779B97F4A7C15)
    assert described(id_hashes=ids) == described(id_hashes=ids[::-1])
    assert described(id_hashes=ids).id_sketch.bits == "db7b75ff"


def test_the_sketch_does_not_show_whether_one_id_is_in_the_set():
    """The best guess counts the bits on which an id's own votes agree with the sketch."""

    def bits(ids):
        return np.unpackbits(
            np.frombuffer(bytes.fromhex(described(id_hashes=ids).id_sketch.bits), "u1")
        )

    members, others = hashes(320), hashes(320, seed=1)
    stored = bits(members)
    inside, outside = (
        np.array([(bits(np.full(320, each)) == stored).mean() for each in ids])
        for ids in (members, others)
    )
    assert 0.5 < (inside[:, None] > outside).mean() < 0.7
