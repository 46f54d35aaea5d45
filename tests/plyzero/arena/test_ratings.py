import numpy as np
import pytest

import plyzero
from plyzero.arena.openings import Openings
from plyzero.arena.ratings import ratings, round_robin
from tests.plyzero.arena.toys import Takes
from tests.toy import Pile


class Seven(Pile):
    def init(self, key):
        return self.position(7)


def test_a_round_robin_gives_each_meeting_the_points_of_its_match():
    env = Seven()
    rules = np.zeros_like, lambda n: np.minimum(n, 3) - 1, lambda n: np.minimum(n, 2) - 1
    agents = [Takes(rule) for rule in rules]
    points = round_robin(Openings(env), agents, 2, 0).points
    for a, b in np.ndindex(3, 3):
        expected = 0 if a == b else 2 * plyzero.match(env, agents[a], agents[b], games=2).score
        assert points[:, a, b].tolist() == [expected] * 2
    assert len(set(points[0].sum(axis=1))) > 1


def test_ratings_recover_the_odds_and_their_intervals_cover_them():
    true, rng, covered = np.array([0, 100, 300, 350]), np.random.default_rng(0), []
    odds = 1 / (1 + 10 ** ((true - true[:, None]) / 400))
    exact = ratings(10_000 * (odds * (1 - np.eye(4)))[None], 1)
    assert exact[:, 0] == pytest.approx(true - 100, abs=0.5)
    for _ in range(60):
        wins = np.triu(rng.binomial(40, odds), 1)
        _, low, high = ratings((wins + np.triu(40 - wins, 1).T)[None], 0).T
        covered += list((low <= true) & (true <= high))[1:]
        assert np.all(high - low < 300)
    assert np.mean(covered) > 0.85


def test_a_clean_sweep_has_a_finite_rating_and_an_open_interval():
    elo, low, high = ratings(np.array([[[0, 0], [10, 0]]]), 0)[1]
    assert 0 < low < elo - 50 < elo + 50 < high < 1500
