import pytest

from engine.batch.locks import Claim, claimed
from engine.errors import BusyError


def tree(path, split="", shard=0, tables=()):
    return Claim(list(tables), [path], [], split, shard)


@pytest.mark.parametrize(
    ("one", "other", "excluded"),
    [
        (Claim(["/a.csv"], [], []), Claim(["/b.csv", "/a.csv"], [], []), True),
        (Claim(["/p/a.csv"], [], []), Claim(["/p/b.csv"], ["/p"], []), False),
        (tree("/p"), tree("/p/trip"), True),
        (tree("/p"), tree("/photos"), False),
        (tree("/p"), Claim([], [], ["/p/trip"]), True),
        (tree("/p/trip"), Claim([], [], ["/p"]), False),
        (Claim([], [], ["/p"]), Claim([], [], ["/p"]), True),
        (tree("/p", "job", 1), tree("/p", "job", 2), False),
        (tree("/p", "job", 1), tree("/p", "job", 1), True),
        (tree("/p", "job", 1), tree("/p", "another job", 2), True),
        (tree("/p", "job", 1), tree("/p"), True),
        (tree("/p", "job", 1, ["/a.csv"]), tree("/p", "job", 2, ["/a.csv"]), True),
    ],
)
def test_claims_exclude_each_other_only_where_they_overlap(one, other, excluded):
    assert bool(one.overlap(other)) == bool(other.overlap(one)) == excluded


def test_a_claim_lasts_as_long_as_its_block(home):
    with claimed(tree("/p")), pytest.raises(BusyError, match="/p/trip"), claimed(tree("/p/trip")):
        pass
    with claimed(tree("/p/trip")):
        pass
    assert {file.name for file in (home / "state" / "locks").iterdir()} <= {"board.lock"}
