from types import SimpleNamespace

import numpy as np

from plyzero.arena import statistics
from plyzero.arena.statistics import Estimate
from plyzero.yuxi.designer import answers
from plyzero.yuxi.designer.flags import in_100


def field(chances, seed=0):
    """A survey in which each deck wins its 600 games with its own chance."""
    scores = np.random.default_rng(seed).random((len(chances), 300, 2)) < np.c_[chances][:, None]
    decks = [SimpleNamespace(name=f"Deck {number}") for number in range(len(chances))]
    return SimpleNamespace(env=SimpleNamespace(decks=decks), against_field=lambda: scores * 1.0)


def test_the_luckiest_of_many_even_decks_seldom_stands_out():
    found = (answers.standings(field([0.5] * 54, seed)) for seed in range(100))
    assert sum(any(standing.values()) for standing in found) <= 10


def test_a_strong_deck_is_told_from_an_unlucky_one():
    survey = field([0.5] * 53 + [0.7])
    scores = map(statistics.score, survey.against_field())
    rows = [{"deck": d.name, "score": s} for d, s in zip(survey.env.decks, scores, strict=True)]
    rows.sort(key=lambda row: -row["score"].mean)
    assert rows[-1]["score"].excludes(0.5)  # Judged alone, it would look weak.
    sentence = answers.on_decks(survey, rows)
    assert sentence.startswith("Deck 53 did best") and sentence.endswith("only have been unlucky.")


def test_a_change_within_its_interval_is_not_reported():
    rows = [
        {"what": "die", "name": "first", "change": Estimate(0.02, -0.01, 0.05)},
        {"what": "edited card", "name": "Pawn", "change": Estimate(0.04, -0.01, 0.09)},
    ]
    assert answers.on_changes(rows, "first").startswith("These games show no change")
    rows.append({"what": "edited card", "name": "Rook", "change": Estimate(-0.1, -0.15, -0.05)})
    assert "per 100 games: Rook (-10)." in answers.on_changes(rows, "first")


def test_a_small_figure_keeps_a_decimal_and_none_passes_a_hundred():
    assert in_100(Estimate(-0.0001, -0.012, 0.011)) == "0 (-1.2 to 1.1)"
    assert in_100(Estimate(0.983, 0.911, 1.055)) == "98 (91 to 100)"
