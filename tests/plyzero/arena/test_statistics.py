import numpy as np
import pytest
from scipy import stats

from plyzero.arena import statistics


def test_t_intervals_are_scipys():
    first, second = [0.7, 0.8, 0.85], [0.4, 0.6, 0.9, 0.7]
    one = stats.ttest_1samp(first, 0).confidence_interval()
    assert statistics.mean(first)[1:] == pytest.approx(one)
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert statistics.difference(first, second) == pytest.approx((2 / 15, *welch))
    assert statistics.mean([0.5, 0.5]) == statistics.difference([1, 1], [0.5, 0.5]) == (0.5,) * 3


@pytest.mark.parametrize("count", [0, 3, 20])
def test_shares_are_scipys(count):
    trials = stats.binomtest(count, 20)
    assert statistics.share(count, 20)[1:] == pytest.approx(trials.proportion_ci(method="wilson"))
    exact = statistics.exact_share(np.arange(20) < count, risk=0.05)
    assert exact[1:] == pytest.approx(trials.proportion_ci(0.9))


def test_copies_within_a_cluster_do_not_narrow_the_interval():
    values = np.random.default_rng(0).random(20)
    copied = statistics.clustered_mean(np.repeat(values, 50), np.repeat(np.arange(20), 50))
    assert copied == pytest.approx(statistics.mean(values))


@pytest.mark.parametrize(("deals", "seats"), [(10, 1), (10, 2), (10, 4), (100, 2)])
@pytest.mark.parametrize(
    "odds", [(0.25, 0.5, 0.25), (0.5, 0, 0.5), (0.02, 0.9, 0.08), (0, 0.06, 0.94), (0.2, 0, 0.8)]
)
def test_intervals_of_scores_cover_the_truth(deals, seats, odds):
    """`odds` are those of losing every game of a deal, coming out level, and winning them all."""
    rng, truth, covered = np.random.default_rng(0), odds[1] / 2 + odds[2], 0
    for _ in range(300):
        scores = np.repeat(rng.choice([0, 0.5, 1], (deals, 1), p=odds), seats, axis=1)
        covered += not statistics.score(scores, seats=seats).excludes(truth)
    assert covered / 300 >= 0.93


def test_intervals_are_not_wider_than_they_need_be():
    _, low, high = statistics.score(np.random.default_rng(0).integers(0, 2, (5000, 2)))
    assert high - low == pytest.approx(2 * 1.96 * 0.005, rel=0.03)


def test_intervals_of_returns_cover_a_rare_large_stake():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        returns = rng.choice([-1.0, 1.0, 10.0], (50, 2), p=[0.55, 0.4, 0.05])
        stake = np.abs(returns).max()
        _, low, high = statistics.mean_return(returns, (-stake, stake))
        covered += low <= 0.35 <= high
        assert high - low < 2
    assert covered / 300 >= 0.93


def test_a_clean_sweep_has_a_finite_elo():
    assert statistics.elo(0.75, 100) == pytest.approx(190.85, abs=0.01)
    assert statistics.elo(1, 100) == pytest.approx(-statistics.elo(0, 100))
    assert statistics.elo(1, 100) == pytest.approx(921.3, abs=0.1)
