import jax
import numpy as np
import pytest

import plyzero
from envs_jax import InputError
from envs_jax.yuxi.state import FIRST_CELL, FIRST_SWAP
from tests.envs_jax.yuxi.games import game, live_positions, pick, position, resample, unit

KEY = jax.random.key(0)


def is_swap(actions):
    return (actions >= FIRST_SWAP) & (actions < FIRST_CELL)


@pytest.mark.slow
def test_it_swaps_for_the_card_that_wins_and_never_gives_it_away():
    env, agent = game(), plyzero.make_agent("online", game())
    cells = ["a1", "b1", "c1", "a2", "b2", "c2", "a3", "b3"]
    units = {
        cell: unit("Watchdog", n % 2, points=3 + n % 2 * (n > 1)) for n, cell in enumerate(cells)
    }
    weak, strong = "Sea of Clouds", max(env.cards, key=lambda c: c.points * (not c.effects)).name

    def move(hand, top):
        state = position(
            units=units, round=8, starter=1, current_player=0, hands=[[hand], []], decks=[top, []]
        )
        action = agent.act(env, pick(jax.device_get(state), np.newaxis), KEY)[0]
        return env.move_text(state, [action]) if is_swap(action) else "no swap"

    assert move(weak, [weak, strong]) == f"swap {weak} 2"
    assert move(strong, [weak, weak]) == "no swap"


@pytest.mark.slow
def test_it_plays_legally_sees_nothing_hidden_and_can_do_without_the_exchange():
    env, (states, _) = game(), live_positions(game())
    worlds = resample(env, states, KEY)
    agent = plyzero.make_agent("online", env)
    actions = agent.act(env, states, KEY)
    assert jax.jit(jax.vmap(env.legal_action_mask))(states)[np.arange(len(actions)), actions].all()
    assert is_swap(actions).any() and (actions == agent.act(env, worlds, KEY)).all()
    plain = plyzero.make_agent("online:exchange=false", env).act(env, states, KEY)
    assert not is_swap(plain).any() and (plain == actions)[~is_swap(actions)].all()


def test_bad_options_are_refused():
    with pytest.raises(InputError, match="exchange"):
        plyzero.make_agent("online:exchange=maybe", game())
    with pytest.raises(InputError, match="did you mean 'sims'"):
        plyzero.make_agent("believer:simz=3", game())
