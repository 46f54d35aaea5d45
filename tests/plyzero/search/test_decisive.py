"""The graph's proofs are sound, and an agent keeps it without letting games affect each other."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from envs_jax import absorb
from plyzero.agents import kept
from plyzero.agents.batching import take
from plyzero.agents.searching import SearchingAgent, _Plan
from plyzero.search import SearchConfig
from tests.envs_jax.chancy import FairGuess, Gamble, NumberState, Pig, pay
from tests.plyzero.search.test_search import arbitrary, run, stack

MATE, KEY = 17, jax.random.key(0)
ROOMS, DOORS = 64, 3


class WonGame(Gamble):
    """Player 0 can mate at once, and loses nothing by putting it off. Its positions recur."""

    num_actions = 30

    def step(self, state, action, key=None):
        mates = (action == MATE) & (state.current_player == 0)
        return absorb(state, NumberState(1 - state.current_player, mates, pay(mates), state.number))


class Maze(Gamble):
    """Each room has a mover, and doors to earlier rooms. Some doors end the game, and pay."""

    num_actions = DOORS
    has_hidden_state = False

    def __init__(self, seed, tolls=0):
        rng, shape = np.random.default_rng(seed), (ROOMS, DOORS)
        self.tolls = tolls
        rooms = np.arange(ROOMS)[:, None] - rng.integers(1, 7, shape)
        ends = (rooms < 0) | (rng.random(shape) < 0.1)
        paid = ends * rng.integers(-1, 2, shape) + tolls * rng.integers(-1, 2, shape)
        self.tables = rng.integers(2, size=ROOMS), rooms.clip(0), ends, paid.astype(np.float32)

    def init(self, key):
        return self.position(ROOMS - 1)

    def position(self, room):
        mover = jnp.asarray(self.tables[0])[room]
        return NumberState(mover, jnp.bool_(False), jnp.zeros(2), jnp.int32(room))

    def step(self, state, action, key=None):
        room, ends, paid = (jnp.asarray(table)[state.number, action] for table in self.tables[1:])
        return absorb(state, self.position(room).replace(terminated=ends, rewards=pay(paid)))

    def compile_key(self):
        return self.tolls

    def starts(self):
        return jax.device_get(jax.vmap(self.position)(np.arange(ROOMS)))

    def exact(self):
        """[rooms, doors]: each door's value for its room's mover."""
        values, q = np.zeros(ROOMS), np.zeros((ROOMS, DOORS))
        for room, (mover, rooms, ends, paid) in enumerate(zip(*self.tables, strict=True)):
            q[room] = (1 - 2 * mover) * (paid + ~ends * values[rooms])
            values[room] = (1 - 2 * mover) * q[room].max()
        return q


def misleading(env, setting):
    return lambda states, actions, keys: arbitrary(states.number, actions, keys)


class Guesser(SearchingAgent):
    def __init__(self, sims=24, **options):
        super().__init__("guesser", SearchConfig(sims, "decisive", **options))
        self._batch = 32

    def _plan(self, env):
        return _Plan(misleading, None, self.config, None), ()


def think(agent, env, states, **options):
    keys = np.zeros((len(states.number), 2), np.uint32)
    return agent.outline(env, states, keys, keep=True, **options)


def played(env, states, outlines):
    actions = np.array([found.result.action for found in outlines])
    return jax.device_get(jax.vmap(env.step)(states, actions))


def visits(outlines):
    return np.array([found.result.visit_counts for found in outlines])


@pytest.mark.parametrize(("rule", "finds_it"), [("decisive", True), ("puct", False)])
def test_a_mate_that_the_prior_ignores_is_found_in_a_won_game(rule, finds_it):
    def evaluate(states, actions, keys):
        return -12.0 * (actions == MATE), 0.9 * (1 - 2 * states.current_player)

    env = WonGame()
    found = run(env, evaluate, stack([env.position(0)]), SearchConfig(sims=200, rule=rule))
    assert (found.action[0] == MATE) == finds_it


@pytest.mark.parametrize(
    ("tolls", "options"),
    [
        (0, {}),
        pytest.param(3, {}, marks=pytest.mark.slow),
        pytest.param(0, {"slots": 2}, marks=pytest.mark.slow),
        pytest.param(0, {"variety": 1.0, "keep": False}, marks=pytest.mark.exhaustive),
    ],
    ids=["wins and draws", "scores along the way", "too few slots", "variety"],
)
def test_every_proof_is_true_and_a_proved_win_is_played(tolls, options):
    proved = []
    for env in (Maze(seed, tolls) for seed in range(8)):
        found, exact = Guesser(**options).analyse(env, env.starts(), KEY), env.exact()
        solved, values = found.proof_lengths > 0, np.take_along_axis(exact, found.actions, 1)
        np.testing.assert_allclose(found.q[solved], values[solved], atol=1e-4)
        chosen = exact[np.arange(ROOMS), found.action]
        sure = solved.all(axis=1) | (tolls == 0) & (solved & (values == 1)).any(axis=1)
        np.testing.assert_array_equal(chosen[sure], values.max(axis=1)[sure])
        proved += values[found.proof_lengths > 2].tolist()
    assert {1} <= set(np.sign(proved)) and (options or set(np.sign(proved)) == {-1, 0, 1})


def test_a_position_is_evaluated_once_whatever_the_way_to_it():
    env = Maze(0)
    rooms = np.arange(ROOMS)[:, None] - np.ones(DOORS, int)
    env.tables = env.tables[0], rooms.clip(0), rooms < 0, np.zeros((ROOMS, DOORS), np.float32)
    found = Guesser().analyse(env, env.starts(), KEY)
    # A tree would need 3 ** 6 nodes to prove the draw.
    assert found.evaluations[5] == 6 and (found.proof_lengths[5] == 6).all()


def test_a_proved_win_is_followed_to_its_end_in_time():
    env, agent = Maze(3), Guesser()
    states = env.starts()
    outlines = think(agent, env, states)
    won = np.array([f.line[0].value == 1 and bool(f.line[0].proof_length) for f in outlines])
    lengths = np.array([f.line[0].proof_length or 0 for f in outlines])[won]
    assert lengths.max() > 3
    assert [len(f.line) for f, wins in zip(outlines, won, strict=True) if wins] == lengths.tolist()
    states, winners = take(states, won), states.current_player[won]
    for number in range(1, lengths.max() + 1):
        before, states = states, played(env, states, think(agent, env, states))
        ended = states.terminated & ~before.terminated
        assert (states.rewards[ended, winners[ended]] == 1).all()
        assert states.terminated[lengths <= number].all()


def test_what_is_kept_depends_on_neither_the_order_nor_the_batches():
    env = Maze(2)
    starts = env.starts()

    def second_search(*batches):
        agent, counts = Guesser(), np.zeros((ROOMS, DOORS), int)
        firsts = [take(starts, games) for games in batches]
        seconds = [played(env, states, think(agent, env, states)) for states in firsts]
        found = [agent._kept.find(s, np.ones((len(s.number), DOORS), bool)) for s in seconds]
        for games, each in zip(batches, found, strict=True):
            counts[games] = agent._kept.batch(each).visit_counts[:, 0]
        return counts

    whole = second_search(np.arange(ROOMS))
    assert np.count_nonzero(whole.sum(axis=1)) > ROOMS / 2
    shuffled = np.random.default_rng(0).permutation(ROOMS)
    np.testing.assert_array_equal(second_search(*np.split(shuffled, [1, 40])), whole)


@pytest.mark.parametrize("how", ["close", "other rules", "a ban", "analysis", "no room"])
def test_a_graph_is_not_used_where_it_might_mislead(how, monkeypatch):
    env, agent = Maze(2), Guesser()
    start = take(env.starts(), slice(-1, None))
    states = played(env, start, think(agent, env, start))
    assert visits(think(agent, env, states)).sum() > 24
    allowed = np.array([[True, True, how != "a ban"]])
    if how == "close":
        agent.close()
    elif how == "other rules":
        env.tables = *env.tables[:3], -env.tables[3]
    elif how == "no room":
        monkeypatch.setattr(agent._kept, "_limit", 0)
        monkeypatch.setattr(kept, "_MOST_BYTES", 0)
        for _ in range(2):
            think(agent, env, take(env.starts(), slice(20, 30)))
    if how == "analysis":
        assert agent.analyse(env, states, KEY).visit_counts.sum() <= 24
    else:
        assert visits(think(agent, env, states, allowed=allowed)).sum() <= 24


@pytest.mark.parametrize("game", [FairGuess, pytest.param(Pig, marks=pytest.mark.exhaustive)])
def test_nothing_is_proved_or_kept_in_a_sampled_world_or_past_a_roll(game):
    env, agent = game(), Guesser()
    (found,) = think(agent, env, stack([env.position(8)]))
    assert found.result.proof_lengths is None and agent._kept is None


class Minefield(Gamble):
    """Action 0 is illegal, and the next four lose at once."""

    num_actions = 8
    has_hidden_state = False

    def legal_action_mask(self, state):
        return jnp.arange(8) > 0

    def step(self, state, action, key=None):
        loses = action < 5
        rewards = pay(loses * (2.0 * state.current_player - 1))
        return absorb(state, NumberState(1 - state.current_player, loses, rewards, state.number))


def test_variety_keeps_an_untried_move_when_all_that_were_tried_lose():
    def evaluate(states, actions, keys):
        return -actions.astype(jnp.float32), jnp.zeros(len(actions))

    env = Minefield()
    found = run(env, evaluate, stack([env.position(0)]), SearchConfig(4, "decisive", variety=0.05))
    assert found.visit_counts[0].tolist() == [0, 1, 1, 1, 1, 0, 0, 0]
    assert found.action[0] == 5
