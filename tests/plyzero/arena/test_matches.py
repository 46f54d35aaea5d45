import json

import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from envs_jax.tactics import generator
from plyzero.arena.statistics import elo, score_interval
from tests.envs_jax.tactics import boards
from tests.toy import Pile


@pytest.mark.parametrize("pairs", [10, 100])
@pytest.mark.parametrize(
    "odds", [(0.25, 0.5, 0.25), (0.5, 0, 0.5), (0.02, 0.9, 0.08), (0, 0.06, 0.94)]
)
def test_intervals_cover_the_truth(pairs, odds):
    """`odds` are those of losing both games of a pair, splitting them, and winning both."""
    rng, truth, covered = np.random.default_rng(0), odds[1] / 2 + odds[2], 0
    for _ in range(600):
        scores = np.array([[0, 0], [0, 1], [1, 1]])[rng.choice(3, pairs, p=odds)].ravel()
        low, high = score_interval(scores, np.arange(2 * pairs) // 2)
        covered += low <= truth <= high
    assert covered / 600 >= 0.93


def test_intervals_are_not_wider_than_they_need_be():
    scores = np.random.default_rng(0).integers(0, 2, 10_000)
    low, high = score_interval(scores, np.arange(10_000) // 2)
    assert high - low == pytest.approx(2 * 1.96 * 0.005, rel=0.03)
    assert elo(0.75, 100) == pytest.approx(190.85, abs=0.01)
    assert elo(1.0, 100) == pytest.approx(-elo(0.0, 100)) == pytest.approx(921.3, abs=0.1)


def test_pairs_share_held_out_starts_and_a_seed_fixes_the_match():
    result = plyzero.match("tactics-6x6", "greedy", "random", games=41, seed=3)
    env = envs_jax.make("tactics-6x6")
    starts = [env.dump(game.start) for game in result.games]
    assert starts[0:40:2] == starts[1::2] and len(set(starts)) == 21
    assert [game.seat for game in result.games[:4]] == [0, 1, 0, 1]
    assert {int(generator.family(game.start.terrain)) for game in result.games} == {0}
    assert result.wins + result.draws + result.losses == 41 and result.score_low > 0.7
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["games"] == 41
    assert plyzero.match("tactics-6x6", "greedy", "random", games=41, seed=3) == result
    assert plyzero.match("tactics-6x6", "greedy", "random", games=41, seed=4) != result

    game = result.games[0]
    state = game.start
    for move, _ in game.replay(env):
        state = env.play(state, move)
    assert env.dump(state) == env.dump(game.end)


def test_a_fixed_map_gets_varied_openings(tmp_path):
    env = boards.game_on(tmp_path, boards.DUEL)
    games = plyzero.match(env, "greedy", "greedy", games=40).games
    assert len({env.dump(game.start) for game in games}) > 15
    assert not any(game.start.terminated or env.mid_move(game.start) for game in games)


def test_uct_and_greedy_play_any_game():
    assert plyzero.match(Pile(), "uct:sims=200", "greedy", games=64).score_low > 0.5
    assert plyzero.match(Pile(), "greedy", "random", games=400).score_low > 0.5


def test_a_failing_agent_is_named_and_finished_games_are_kept():
    class Tires(plyzero.Agent):
        name, closed = "tires", False

        def act(self, env, states, key):
            return np.full(len(states.stones), 7 if len(states.stones) < 4 else 0)

        def close(self):
            self.closed = True

    agent = Tires()
    with pytest.raises(plyzero.MatchError, match="tires chose the illegal action 7") as failure:
        plyzero.match(Pile(), agent, "random", games=100)
    assert 50 < len(failure.value.result.games) < 100 and agent.closed


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gready", "did you mean 'greedy'"),
        ("uct:sim=4", "did you mean 'sims'"),
        ("uct:sims=0", "sims must be from 1"),
        ("uct:sims=many", "sims must be a whole number"),
        ("uct:400", "NAME:key=value"),
        ("random:sims=4", "it takes none"),
        ("engine", "neither a run folder nor an agent for Pile"),
    ],
)
def test_bad_agents_are_explained(spec, message):
    with pytest.raises(InputError, match=message):
        plyzero.match(Pile(), spec, "random")
