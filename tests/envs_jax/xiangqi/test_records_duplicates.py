import random
from collections import Counter

from envs_jax.xiangqi import fen
from envs_jax.xiangqi.records import Record
from envs_jax.xiangqi.records.duplicates import SPLIT_PLIES, distinct_games, split_of
from tests.envs_jax.xiangqi.host_games import random_record


def game(moves, result="*", start=fen.START):
    return Record(start, tuple(moves.split()), result)


def mirrored(record):
    return game(" ".join(record.moves).translate(str.maketrans("abcdfghi", "ihgfdcba")))


def test_copies_mirror_images_and_prefixes_go():
    long, other = game("e3e4 h9g7 h0g2", "1-0"), game("e3e4 h9g7 b0c2", "0-1")
    short = game("e3e4 b9c7", "0-1")
    kept, counts = distinct_games(
        [short, long, long, mirrored(long), game("e3e4"), game(""), other]
    )
    assert set(kept) == {long, other}
    assert +counts == {"read": 7, "copies": 1, "mirror_images": 1, "prefixes": 2, "empty": 1}


def test_a_known_result_beats_none_and_a_conflict_leaves_none():
    kept, counts = distinct_games(
        [game("h2e2"), game("h2e2", "1-0"), game("c3c4", "1-0"), game("g3g4", "0-1")]
    )
    assert set(kept) == {game("h2e2", "1-0"), game("c3c4", "*")}
    assert counts["conflicting_results"] == 1


def test_set_ups_are_mirrored_and_told_apart():
    left = game("e0e1", start="3k5/9/9/9/9/9/9/9/9/R3K4 w - - 0 1")
    right = game("e0e1", start="5k3/9/9/9/9/9/9/9/9/4K3R w - - 5 9")
    assert set(distinct_games([left, right, game("e0e1 e9e8")])[0]) == {left, game("e0e1 e9e8")}


def test_no_kept_game_starts_another():
    games = [random_record(seed, plies=random.Random(seed).randint(1, 3)) for seed in range(300)]
    kept = [record.moves for record in distinct_games(games)[0]]

    def starts(record, moves):
        return moves[: len(record.moves)] in (record.moves, mirrored(record).moves)

    assert all(any(starts(record, moves) for moves in kept) for record in games)
    assert all(sum(starts(Record(fen.START, a), b) for b in kept) == 1 for a in kept)


def test_the_split_follows_the_shares_and_the_seed():
    games = [random_record(seed, plies=4) for seed in range(500)]
    splits = [split_of(record, 0.1, 0.3, seed=0) for record in games]
    counts = Counter(splits)
    assert 30 < counts["validation"] < 70 and 120 < counts["test"] < 180
    assert splits != [split_of(record, 0.1, 0.3, seed=1) for record in games]


def test_near_copies_share_a_split():
    for seed in range(10):
        record = random_record(seed)
        twins = record, mirrored(record), Record(fen.START, record.moves[:SPLIT_PLIES])
        assert len({split_of(twin, 0.3, 0.3, seed=0) for twin in twins}) == 1
