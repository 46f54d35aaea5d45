import json

import numpy as np
import pytest

import plyzero
from envs_jax import InputError
from envs_jax.tactics import generator
from envs_jax.tactics.maps import Unit
from plyzero.arena import games as arena
from plyzero.cli import main
from tests.envs_jax.tactics import boards
from tests.plyzero.arena.toys import TOLL, Endless, Takes, Toll
from tests.toy import Pile


def test_a_match_says_how_much_was_won():
    result = plyzero.match(Toll(), Takes(lambda n: 0 * n + 2), Takes(np.zeros_like), games=200)
    assert (result.score, result.reward) == (0.5, 0.25)
    assert 0.2 < result.reward_low < 0.25 < result.reward_high < 0.3
    assert "mean return +0.25 (95%: +0.2" in str(result) and "Elo" not in str(result)


def test_the_command_prints_the_return(capsys):
    assert main(["match", TOLL, "random", "random", "--json", "--split", "validation"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["reward_low"] < found["reward"] < found["reward_high"] and found["games"] == 100


def test_pairs_share_starts_and_a_seed_fixes_the_match():
    env = Pile()
    result = plyzero.match(env, "random", "random", games=41, seed=3)
    starts = [int(game.start.stones) for game in result.games]
    assert starts[0:40:2] == starts[1::2] and len(set(starts)) > 4
    assert [game.seat for game in result.games[:4]] == [0, 1, 0, 1]
    assert result.wins + result.draws + result.losses == 41 and "Elo" in str(result)
    assert result.reward_low == pytest.approx(2 * result.score_low - 1)
    assert plyzero.match(env, "random", "random", games=41, seed=3) == result
    assert plyzero.match(env, "random", "random", games=41, seed=4) != result

    state = (game := result.games[0]).start
    for move, _ in game.replay(env):
        state = env.play(state, move)
    assert env.dump(state) == env.dump(game.end)


def test_a_game_that_never_ends_is_no_draw(monkeypatch):
    monkeypatch.setattr(arena, "MAX_DECISIONS", 20)
    result = plyzero.match(Endless(), "random", "random", games=40)
    assert (result.unfinished, result.draws) == (40, 0) and "40 unfinished" in str(result)
    assert (result.score_low, result.score_high) == pytest.approx((0, 1))


@pytest.mark.slow
def test_a_name_plays_the_held_out_maps():
    games = plyzero.match("tactics-6x6", "random", "random", games=16).games
    assert {int(generator.family(game.start.terrain)) for game in games} == {0}


@pytest.mark.slow
def test_an_even_map_gets_varied_openings_and_is_played_to_its_turn_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(arena, "MAX_DECISIONS", 3)
    units = [Unit(x, y, 5, x // 6, 10, False) for x in (1, 6) for y in (1, 3)]
    env = boards.game_on(tmp_path, boards.plains(6, 3, units))
    games = plyzero.match(env, "random", "random", games=40).games
    assert len({env.dump(game.start) for game in games}) > 15
    assert all(game.finished and not env.mid_move(game.start) for game in games)


def test_a_puzzle_is_played_as_it_is_drawn(tmp_path):
    even = [Unit(x, 1, 5, x // 6, 10, False) for x in (1, 6)]
    assert boards.game_on(tmp_path, boards.plains(6, 3, even, turn_limit=3)).opening_moves == 0
    assert boards.game_on(tmp_path, boards.DUEL).opening_moves == 0


@pytest.mark.slow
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
