"""Matches and ratings for one to four players, with dice and rewards that need not sum to zero."""

import itertools

import jax
import numpy as np
import pytest

import plyzero
from plyzero.arena import games as arena
from plyzero.arena.openings import Openings
from plyzero.arena.ratings import ratings, round_robin
from plyzero.arena.returns import score_of
from tests.toy import Solitaire, Trio


class Follows(plyzero.Agent):
    """Plays by a rule, and remembers the keys that it was given."""

    def __init__(self, name, rule):
        self.name, self.rule, self.keys = name, rule, []

    def act(self, env, states, key):
        self.keys.append(key)
        return np.asarray(self.rule(states), int)


IDLE, SELFISH, GENEROUS = (
    Follows(name, lambda states, box=box: (box - states.shift) % 3)
    for box, name in enumerate(["idle", "selfish", "generous"])
)
KEEPS = Follows("keeps", lambda states: 0 * states.die)
ROLLS = Follows("rolls", lambda states: 0 * states.die + 1)
BEST = Follows("best", lambda states: states.die < 4)


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_the_scores_of_a_games_players_average_a_half(players):
    returns = np.random.default_rng(0).integers(3, size=(50, players))
    scores = [score_of(np.roll(returns, seat, axis=1)) for seat in range(players)]
    np.testing.assert_allclose(np.mean(scores, axis=0), 0.5)
    assert score_of([7, 9, 7, 1, -2]) == 0.625


def test_the_first_agent_takes_each_seat_among_copies_of_the_second():
    result = plyzero.match(Trio(), SELFISH, GENEROUS, games=30)
    assert [(g.deal, g.seat) for g in result.games] == list(itertools.product(range(10), range(3)))
    starts = np.reshape([game.start.shift for game in result.games], (10, 3))
    assert (starts == starts[:, :1]).all() and len(set(starts[:, 0])) > 1
    # The player before it pays it off its turn, and the one after it gets nothing from it.
    assert [game.returns for game in result.games[:3]] == [(14, 2, 10), (10, 14, 2), (2, 10, 14)]
    assert (result.score, result.reward, result.opponent_reward) == (1, 14, 6)
    assert result.to_dict()["by_seat"] == [{"wins": 10, "draws": 0, "losses": 0}] * 3
    assert 0.5 < result.score_low < 0.8 and 7 < result.reward_low < result.reward_high == 14
    assert str(result).startswith("30 in the top half") and "to the opponent's +6," in str(result)


def test_the_games_of_a_deal_count_as_one():
    """Where a deal settles the result, its three games say no more than one."""
    lucky = Follows(
        "lucky", lambda s: np.where((s.shift - s.turn) % 3 == 0, 1 - s.shift, -s.shift) % 3
    )
    result = plyzero.match(Trio(), lucky, IDLE, games=600)
    assert result.reward == pytest.approx(2, abs=0.6)
    error = 6 * np.sqrt(2 / 9 / 200)
    assert result.reward_high - result.reward_low == pytest.approx(2 * 1.96 * error, rel=0.15)


def test_one_player_and_their_rival_get_the_same_rolls():
    same = plyzero.match(Solitaire(), ROLLS, Follows("too", ROLLS.rule), games=40)
    assert same.draws == 40 and len({game.reward for game in same.games}) > 5

    result = plyzero.match(Solitaire(), BEST, KEEPS, games=400)
    assert len(result.games) == 400 == result.wins + result.draws + result.losses
    assert result.wins == sum(game.reward > game.rival.reward for game in result.games)
    assert 12.1 < result.reward_low < 12.75 < result.reward_high < 13.2
    assert result.score_low > 0.7 and result.opponent_reward == pytest.approx(10.5, abs=0.4)
    assert len(result.to_dict()["by_seat"]) == 1


def test_equal_agents_that_draw_their_moves_score_a_half():
    for env in Solitaire(), Trio():
        result = plyzero.match(env, "random", "random", games=600)
        assert 0.44 < result.score_low < 0.5 < result.score_high < 0.56


def test_a_game_replays_with_its_rolls_and_says_why_it_ended():
    env = Solitaire()
    for own in plyzero.match(env, "random", "random", games=4).games:
        for game in own, own.rival:
            states = [state for _, state in game.replay()]
            assert sum(float(state.rewards[0]) for state in states) == game.reward
            assert env.dump(states[-1]) == env.dump(game.end)
            assert game.ending == f"The last move pays {states[-1].rewards[0]:g} to player 0"


def test_no_agent_is_given_a_key_of_the_dice():
    agent = Follows("spy", ROLLS.rule)
    games = plyzero.match(Solitaire(), agent, KEEPS, games=8).games
    roots = [jax.random.wrap_key_data(game._chance) for game in games]
    dice = [*roots, *(jax.random.fold_in(key, n) for key in roots for n in range(3))]
    given = [key for root in agent.keys for key in (root, *jax.random.split(root, 8))]
    dice, given = ({tuple(jax.random.key_data(k).tolist()) for k in ks} for ks in (dice, given))
    assert given and not dice & given


def test_a_stopped_game_for_one_is_nobodys_win(monkeypatch):
    monkeypatch.setattr(arena, "MAX_DECISIONS", 2)
    result = plyzero.match(Solitaire(), BEST, KEEPS, games=10)
    assert (result.unfinished, result.wins, result.score) == (10, 0, 0.5)
    assert result.games[0].ending == "Stopped after 2 decisions"


def test_a_round_robin_of_three_players_agrees_with_their_matches():
    agents = IDLE, SELFISH, GENEROUS
    table = round_robin(Openings(Trio()), agents, 2, 0)
    results = {
        (a, b): plyzero.match(Trio(), agents[a], agents[b], games=3)
        for a, b in itertools.permutations(range(3), 2)
    }
    for (a, b), result in results.items():
        assert table.returns[:, a, b, :, 0].mean() == result.reward
        both_ways = (result.score + 1 - results[b, a].score) / 2
        assert table.points[:, a, b] == pytest.approx(3 * both_ways)


def test_agents_of_a_game_for_one_are_compared(tmp_path):
    result = plyzero.compare(KEEPS, ROLLS, BEST, game=Solitaire(), games=300, out=tmp_path)
    keeps, rolls, best = result.ratings
    assert (result.games, result.measure) == (300, "reward")
    assert keeps.reward_low < 10.5 < keeps.reward_high < best.reward_low < 12.75 < best.reward_high
    assert rolls.elo_low < 0 < rolls.elo_high < best.elo_low


def test_copies_of_a_game_within_a_deal_do_not_narrow_a_rating():
    won = np.random.default_rng(0).integers(2, size=(100, 1, 1))
    points = won * np.array([[0, 1], [0, 0]]) + (1 - won) * np.array([[0, 0], [1, 0]])
    once, copied = (np.ptp(ratings(copies * points, 0)[1]) for copies in (1, 9))
    assert copied == pytest.approx(once, rel=0.1)
