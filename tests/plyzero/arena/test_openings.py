import dataclasses
import functools

import jax
import numpy as np
import pytest

import plyzero
from envs_jax import absorb
from plyzero.arena.decided import is_decided
from plyzero.arena.openings import Openings
from plyzero.training.config import EvaluationConfig
from plyzero.training.evaluation import Tracker
from plyzero.training.selfplay import new_games
from tests.plyzero.arena.toys import LINES, Noughts, Takes, stored_run
from tests.toy import Pile, Solitaire, Trio

KEY = jax.random.key(0)


def positions(states):
    return {tuple(frozenset(np.flatnonzero(own)) for own in marks) for marks in states.marks}


@functools.cache
def drawn(split, moves=None):
    return positions(Openings.of(Noughts(), moves, split).draw(256, KEY))


def winning_cells(own, other):
    return {cell for line in LINES for cell in set(line) - other if set(line) - own == {cell}}


def test_training_validation_and_test_share_no_opening():
    start = jax.jit(lambda: new_games(Noughts(), 0.5, KEY, 4096))
    training, validation, test = (
        positions(jax.device_get(start())),
        *map(drawn, ("validation", "test")),
    )
    assert min(len(validation), len(test)) > 20
    assert sum(len(first | second) == 4 for first, second in training) > 400
    assert not (training & validation or training & test or validation & test)


def test_a_game_with_few_openings_holds_none_back():
    assert len(drawn("test", 1)) == 9


@pytest.mark.parametrize("moves", [4, 5])
def test_no_opening_is_won_or_lost_at_the_next_move(moves):
    for position in drawn("test", moves):
        mover, other = position[:: -1 if moves % 2 else 1]
        assert len(mover | other) == moves
        assert not winning_cells(mover, other) and len(winning_cells(other, mover)) < 2


def test_openings_that_would_all_decide_the_game_are_shortened():
    result = plyzero.match(Noughts(), "random", "random", games=8, opening_moves=8)
    assert result.opening_moves == 4 == result.games[0].start.marks.sum()


def test_only_a_sure_result_counts_as_decided():
    assert is_decided(Pile(), piles(range(1, 7))).tolist() == [True] * 3 + [False] * 3


def piles(sizes):
    return jax.device_get(jax.vmap(Pile().position)(np.array(sizes)))


class Gamble(Pile):
    """Whoever takes the last stone wins on every roll but one in eight."""

    def step(self, state, action, key):
        after = super().step(state, action)
        return after.replace(
            rewards=after.rewards * jax.random.choice(key, np.array([-1] + [1] * 7))
        )


class Costly(Pile):
    """The last stone pays 1, but taking three at once costs 5."""

    def step(self, state, action, key=None):
        after = super().step(state, action)
        cost = 5 * (action == 2) * jax.numpy.where(np.arange(2) == state.current_player, 1, -1)
        return absorb(state, after.replace(rewards=after.rewards - cost))


def test_a_likely_win_or_a_paid_last_move_is_no_sure_win():
    assert is_decided(Gamble(), piles([1, 2, 3])).tolist() == [True, False, False]
    assert is_decided(Costly(), piles([2, 3])).tolist() == [True, False]


@pytest.mark.parametrize(("env", "moves", "kept"), [(Trio(), 4, 4), (Solitaire(), 4, 2)])
def test_openings_suit_any_number_of_players_and_dice(env, moves, kept):
    starts = Openings.of(env, moves).draw(64, KEY)
    assert set(starts.turn.tolist()) == {kept} and not starts.terminated.any()


def test_a_match_shares_neither_starts_nor_chance_with_the_evaluation(tmp_path):
    agent = stored_run(tmp_path / "run") / "agent.safetensors"
    judge, again, opponent = (Takes(np.zeros_like) for _ in range(3))
    tracker = Tracker(Pile(), EvaluationConfig(games=64), None, None, {"judge": judge})
    logged = next(tracker.evaluate(agent, agent))["score_judge"]
    repeated = plyzero.match(Pile(), f"{agent}:sims=0", again, games=64, split="validation")
    assert repeated.to_log() == logged and again.shown == judge.shown and "reward_low" in logged

    held_out = plyzero.match(Pile(), f"{agent}:sims=0", opponent, games=64)
    starts = ([int(game.start.stones) for game in r.games] for r in (held_out, repeated))
    assert np.mean(np.equal(*starts)) < 0.4  # There are seven.
    assert not any(key == other for _, key in judge.shown for _, other in opponent.shown)


class Foregone(Pile):
    """The first move picks the winner, and five more change nothing."""

    def init(self, key):
        return self.position(0)

    def step(self, state, action, key=None):
        stones = state.stones + 3 + (state.stones == 0) * action
        rewards = (stones >= 18) * (stones % 3 - 1) * np.array([1.0, -1.0])
        after = self.position(stones, 1 - state.current_player)
        return after.replace(terminated=stones >= 18, rewards=rewards)

    def legal_action_mask(self, state):
        return jax.numpy.ones(3, bool)


def test_an_opening_after_which_no_choice_matters_is_not_played():
    assert Openings.of(Foregone(), 4).moves == 0


def test_repeating_a_few_held_out_openings_does_not_narrow_the_interval():
    result = plyzero.match(Noughts(), "random", "random", games=2000)
    openings = {game.opening for game in result.games}
    assert 10 < len(openings) < 200
    lucky = set(sorted(openings)[::2])
    swayed = [
        dataclasses.replace(g, seat=0, returns=(g.opening in lucky, 0.5)) for g in result.games
    ]
    result = plyzero.MatchResult.of(swayed)
    assert result.score_high - result.score_low > 0.15
