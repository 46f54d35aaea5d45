"""Games, agents and runs that cost next to nothing."""

import json
import shutil

import jax
import jax.numpy as jnp
import numpy as np

import plyzero
from envs_jax import Env, Observation, State, absorb
from tests.conftest import ROOT
from tests.toy import Pile

TOLL = "tests.plyzero.arena.toys:Toll"
QUARTET = "tests.plyzero.arena.toys:Quartet"
CELLS = np.arange(9).reshape(3, 3)
LINES = np.array([*CELLS, *CELLS.T, CELLS.diagonal(), CELLS[::-1].diagonal()])


class Toll(Pile):
    """The first player always wins, and chooses whether to win one, two or three stakes."""

    def __init__(self, stake=0.25):
        self.tables = np.float32(stake)

    def step(self, state, action, key=None):
        rewards = (action + 1) * self.tables * jnp.array([1.0, -1.0])
        return absorb(state, state.replace(terminated=jnp.bool_(True), rewards=rewards))


class Endless(Pile):
    def step(self, state, action, key=None):
        return state.replace(current_player=1 - state.current_player)


class Table(State):
    decisions: jax.Array
    stake: jax.Array


class Quartet(Env):
    """Four players move twice each. A move stakes 0 to 2, and then calls a die's parity.

    Each stake is paid to the three others at once. A right call wins three times as much back.
    """

    num_players = 4
    num_actions = 3
    has_hidden_state = False

    def __init__(self, faces=6):
        self.faces = faces

    def init(self, key):
        return Table(jnp.int32(0), jnp.bool_(False), jnp.zeros(4), jnp.int32(0), jnp.int32(0))

    def step(self, state, action, key):
        right = jax.random.randint(key, (), 0, self.faces) % 2 == action
        gain = jnp.where(self.mid_move(state), 3 * state.stake * right, -action)
        rewards = gain * jnp.where(jnp.arange(4) == state.current_player, 3.0, -1.0)
        made, stake = state.decisions + 1, jnp.where(self.mid_move(state), gain, action)
        return absorb(state, Table(made // 2 % 4, made == 16, rewards.astype("f4"), made, stake))

    def mid_move(self, state):
        return state.decisions % 2 == 1

    def legal_action_mask(self, state):
        return jnp.arange(3) < 3 - self.mid_move(state)

    def observe(self, state, player=None):
        return Observation(vector=jnp.array([state.decisions / 16, state.stake / 6]))

    def compile_key(self):
        return self.faces


class Grid(State):
    marks: jax.Array  # bool[2, 9], by player


class Noughts(Env):
    """Noughts and crosses."""

    num_actions = 9

    def init(self, key):
        return Grid(jnp.int32(0), jnp.bool_(False), jnp.zeros(2), jnp.zeros((2, 9), bool))

    def step(self, state, action, key=None):
        mover = state.current_player
        marks = state.marks.at[mover, action].set(True)
        won = marks[mover][LINES].all(axis=1).any()
        rewards = jnp.where(jnp.arange(2) == mover, 1.0, -1.0) * won
        return absorb(state, Grid(1 - mover, won | marks.any(axis=0).all(), rewards, marks))

    def legal_action_mask(self, state):
        return ~state.marks.any(axis=0) | state.terminated

    def observe(self, state, player=None):
        return Observation(state.marks.T.reshape(3, 3, 2).astype(jnp.float32), jnp.zeros(0))

    def compile_key(self):
        return ()


class Takes(plyzero.Agent):
    """Plays a pile by a rule, and remembers what it was shown."""

    def __init__(self, choose, name="takes"):
        self.choose, self.name, self.shown = choose, name, []

    def act(self, env, states, key):
        self.shown.append((states.stones.tolist(), jax.random.key_data(key).tolist()))
        return self.choose(np.asarray(states.stones))


def stored_run(path, **changes):
    """A copy of a run of `Pile` from the first release, with changes to its `run.json`."""
    file = shutil.copytree(ROOT / "tests/stored/checkpoint-v2", path) / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    return path
