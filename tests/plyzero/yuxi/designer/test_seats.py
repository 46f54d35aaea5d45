import numpy as np
import pytest

from plyzero.yuxi.designer.seats import judge


def games(count, seed=0, **chances):
    """The first player's scores under each rule, on shared deals."""
    luck = np.random.default_rng(seed).random(count) if seed else np.linspace(0, 1, count)
    return {die: (luck < chance).astype(float) for die, chance in chances.items()}


def test_the_rule_in_force_is_described_and_not_the_one_that_is_recommended():
    verdict = judge(games(3000, first=0.82, second=0.5, none=0.66), "first")
    assert verdict.finding == (
        "The die goes to the first player. The first player scores 82.0% (80.6% to 83.4%) "
        "in 3,000 games, so the first seat has the advantage."
    )
    assert (verdict.recommended, verdict.advice) == ("second", "Give the die to the second player.")
    assert verdict.remark.endswith("so the seats are even to within 5 points.")


@pytest.mark.parametrize("in_force", ["first", "second", "none"])
def test_four_games_settle_nothing_however_they_go(in_force):
    verdict = judge(games(4, first=2, second=0.5, none=0.7), in_force)
    assert verdict.recommended is None and "too few to tell" in verdict.finding


@pytest.mark.parametrize(
    ("count", "chance", "headline"),
    [
        (3000, 0.3, "The second player has the advantage, and scores 70%."),
        (3000, 0.51, "The seats are about even: the first player scores 51%."),
        (20, 0.6, "The games are too few to tell whether a seat has an advantage."),
    ],
)
def test_the_headline_claims_no_more_than_the_games_show(count, chance, headline):
    assert judge(games(count, first=chance, second=0.1, none=0.9), "first").headline == headline


def test_a_rule_is_kept_only_if_the_others_are_shown_to_be_worse():
    assert judge(games(3000, first=0.8, second=0.47, none=0.66), "second").recommended == "second"
    assert judge(games(3000, first=0.8, second=0.45, none=0.55), "second").recommended is None


def test_a_rule_that_overshoots_as_far_is_no_better():
    assert judge(games(3000, first=0.7, second=0.3, none=0.7), "first").recommended is None


def test_a_rival_that_may_be_as_fair_is_named():
    verdict = judge(games(3000, first=0.8, second=0.455, none=0.55), "first")
    assert verdict.remark.endswith("Giving it to neither player may be as fair.")


def test_chance_alone_seldom_brings_a_recommendation():
    equal = (games(200, seed, first=0.6, second=0.4, none=0.6) for seed in range(1, 201))
    assert sum(judge(scores, "first").recommended is not None for scores in equal) <= 10
