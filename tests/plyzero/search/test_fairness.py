"""No fair agent may be swayed by hidden cards, or by rolls to come."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import chi2_contingency

import envs_jax
from envs_jax import InputError
from envs_jax.core import random_action
from envs_jax.yuxi.tables import NO_CARD
from examples.kuhn import Kuhn
from examples.leduc import Leduc
from examples.pig import Pig
from plyzero import Prediction, make_agent
from plyzero.agents.batching import take
from plyzero.agents.searching import NetworkAgent, SearchingAgent
from plyzero.networks.interface import initialize
from plyzero.search import SearchConfig, can_look_ahead, suits_tree_search
from plyzero.search.dynamics import choose, fingerprint
from tests.envs_jax.chancy import FairGuess
from tests.toy import Solitaire

KEY, COUNT = jax.random.key(2), 32
ROWS = np.arange(COUNT)
AGENTS = "random", "policy", "greedy", "uct", "gumbel", "puct", "decisive", "rollout"
OWN_GAMES = {"digits": FairGuess, "kuhn": Kuhn, "leduc": Leduc, "pig": Pig, "solitaire": Solitaire}


# Each of these changes in place what the mover cannot see. None uses `resample_hidden`, which is
# under test too.


def other_digit(states):
    states.number[:] = (states.number + 3) % 10


def other_card(cards, mover, avoid):
    """Gives the mover's opponent the next card that `avoid`, [B, N], does not hold."""
    for row, held, taken in zip(ROWS, cards[ROWS, 1 - mover], avoid, strict=True):
        following = (held + 1 + np.arange(cards.max())) % (cards.max() + 1)
        cards[row, 1 - mover[row]] = next(card for card in following if card not in taken)


def other_kuhn_card(states):
    other_card(states.cards, states.current_player, states.cards.copy())


def other_leduc_card(states):
    other_card(states.cards, states.current_player, np.column_stack([states.cards, states.public]))


def other_pgx_kuhn_card(states):
    cards = states.inner["_cards"]
    other_card(cards, states.current_player, cards.copy())


def other_pgx_leduc_cards(states):
    """Before the public card is turned, it trades places with the opponent's."""
    cards, opponent = states.inner["_cards"], 1 - states.current_player
    held, public, turned = cards[ROWS, opponent], cards[:, 2].copy(), states.inner["_round"] > 0
    pair = cards[ROWS, 1 - opponent] == public
    other = np.where(pair & ((held + 1) % 3 == public), held + 2, held + 1) % 3
    cards[ROWS, opponent] = np.where(turned, other, public)
    cards[:, 2] = np.where(turned, public, held)


def other_tiles(states):
    """The other two players trade hands, and the wall is reversed up to its face-up tile."""
    left, right = (states.current_player + 1) % 3, (states.current_player + 2) % 3
    for hands in states.inner["_hands"], states.inner["_n_red_in_hands"]:
        hands[ROWS, left], hands[ROWS, right] = hands[ROWS, right], hands[ROWS, left]
    for wall, drawn in zip(states.inner["_wall"], states.inner["_draw_ix"], strict=True):
        wall[drawn:-1] = wall[drawn:-1][::-1].copy()


def other_yuxi_cards(states):
    rng = np.random.default_rng(0)
    for hands, decks, mover in zip(states.hands, states.decks, states.current_player, strict=True):
        own_unseen = decks[mover, 2 : np.sum(decks[mover] != NO_CARD)]
        own_unseen[:] = rng.permutation(own_unseen)
        enemy_hand, enemy_deck = hands[1 - mover], decks[1 - mover]
        for cards in enemy_hand, enemy_deck:
            cards[cards != NO_CARD] = np.sort(rng.integers(100, size=np.sum(cards != NO_CARD)))
    states.deck_numbers[ROWS, 1 - states.current_player] = 3


SECRETS = {
    "digits": other_digit,
    "kuhn": other_kuhn_card,
    "leduc": other_leduc_card,
    "pgx:kuhn_poker": other_pgx_kuhn_card,
    "pgx:leduc_holdem": other_pgx_leduc_cards,
    "pgx:sparrow_mahjong": other_tiles,
    "yuxi-3x3": other_yuxi_cards,
}
DICE = "pig", "solitaire", "leduc", "pgx:backgammon", "pgx:2048"


def cases(games, names, quick=(), slow=()):
    """Every agent in every game. Those that are not named are `exhaustive`."""
    marks = dict.fromkeys(quick, ()) | dict.fromkeys(slow, pytest.mark.slow)
    pairs = [(game, name) for game in games for name in names]
    return [pytest.param(*p, marks=marks.get(" ".join(p), pytest.mark.exhaustive)) for p in pairs]


@functools.cache
def positions(game):
    """The game, and unfinished positions after up to 15 random decisions."""
    options = {"exchange": True} if game.startswith("yuxi") else {}
    env = OWN_GAMES[game]() if game in OWN_GAMES else envs_jax.make(game, **options)

    def play(key, decisions):
        def decide(number, state):
            choice, roll = jax.random.split(jax.random.fold_in(key, 2 + number))
            after = env.step(state, random_action(env.legal_action_mask(state), choice), roll)
            return choose(after.terminated, state, after)

        return jax.lax.fori_loop(0, decisions, decide, env.init(key))

    return env, jax.device_get(jax.jit(jax.vmap(play))(jax.random.split(KEY, COUNT), ROWS % 16))


def twins(game):
    """The game, and two batches of positions that their movers cannot tell apart."""
    env, states = positions(game)
    others = jax.tree.map(np.copy, states)
    SECRETS[game](others)
    return env, states, others


class Impressionable(nn.Module):
    """Everything that it is shown sways it."""

    @nn.compact
    def __call__(self, observation, actions):
        batch, slots = actions.number.shape
        seen = jnp.concatenate([x.reshape(batch, -1) for x in jax.tree.leaves(observation)], 1)
        moves = jnp.concatenate([x.reshape(batch, slots, -1) for x in jax.tree.leaves(actions)], 2)
        value = jnp.sin(nn.Dense(1)(seen))
        return Prediction(jnp.sin(nn.Dense(1)(1.0 * moves)[..., 0] + value), value[:, 0])


def agent_for(env, name, privileged=False):
    """The agent, or None if it refuses the game, as it must where it would cheat or misjudge."""
    looks_ahead, grows_tree = name not in AGENTS[:2], name in AGENTS[3:-1]
    if (looks_ahead and not (privileged or can_look_ahead(env))) or (
        grows_tree and not suits_tree_search(env)
    ):
        with pytest.raises(InputError, match=r"looking ahead|tree search"):
            _make(env, name, privileged).compiled(env)
        return None
    return _make(env, name, privileged)


def _make(env, name, privileged):
    if name == "uct":
        return make_agent(f"uct:sims=16,playout=8,privileged={privileged}", env)
    if name in ("random", "greedy"):
        return make_agent(name, env)
    network, rng = Impressionable(), np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: initialize(network, env, KEY))
    variables = jax.tree.map(lambda x: rng.normal(0, 1, x.shape).astype(x.dtype), shapes)
    options = {"sims": 0} if name == "policy" else {"sims": 32, "rule": name, "depth": 2}
    config = SearchConfig(sample=True, privileged=privileged, **options)
    return NetworkAgent(network, variables, config)


def is_swayed(agent, env, states, others):
    """Whether anything that the agent concludes differs between twins."""
    think = agent.analyse if isinstance(agent, SearchingAgent) else agent.act
    same = jax.tree.map(np.array_equal, think(env, states, KEY), think(env, others, KEY))
    return not all(jax.tree.leaves(same))


@pytest.mark.parametrize(
    "game",
    [
        pytest.param(
            g, marks=pytest.mark.slow if g in ("kuhn", "yuxi-3x3") else pytest.mark.exhaustive
        )
        for g in list(SECRETS)[1:]
    ],
)
def test_twins_differ_but_look_the_same_and_give_the_same_worlds(game):
    env, states, others = twins(game)
    resamples = can_look_ahead(env)

    @jax.jit
    @jax.vmap
    def look(state):
        world = env.resample_hidden(state, KEY) if resamples else None
        return (env.observe(state), env.legal_action_mask(state), world), fingerprint(state)

    (seen, whole), (seen_in_others, whole_of_others) = look(states), look(others)
    jax.tree.map(np.testing.assert_array_equal, seen, seen_in_others)
    assert np.mean(whole != whole_of_others) > 0.5


@pytest.mark.parametrize(
    ("game", "name"),
    cases(
        SECRETS,
        AGENTS,
        quick=["digits greedy", "digits uct", "digits gumbel", "kuhn greedy", "kuhn rollout"],
        slow=["digits puct", "digits rollout", "kuhn policy", "pgx:kuhn_poker greedy"],
    ),
)
def test_no_fair_agent_is_swayed_by_hidden_cards(game, name):
    env, states, others = twins(game)
    agent = agent_for(env, name)
    assert agent is None or not is_swayed(agent, env, states, others)


@pytest.mark.exhaustive
@pytest.mark.parametrize("rule", ["gumbel", "rollout"])
def test_nor_is_the_believer(rule):
    env, states, others = twins("yuxi-3x3")
    agent = make_agent(f"believer:rule={rule},sims=16", env)
    assert not is_swayed(agent, env, states, others)


@pytest.mark.parametrize(
    ("game", "name"),
    cases(SECRETS, ["rollout"], slow=["kuhn rollout"])
    + cases(["digits", "yuxi-3x3"], ["uct", "gumbel"], quick=["digits uct"]),
)
def test_a_privileged_agent_is(game, name):
    env, states, others = twins(game)
    assert is_swayed(agent_for(env, name, privileged=True), env, states, others)


@functools.cache
def before_a_roll(game):
    """The game, copies of a position with a choice, and how one move there turns out with `KEY`."""
    env, states = positions(game)
    keys = jax.random.split(KEY, 4 * COUNT)

    @jax.jit
    def outcomes(state, action):
        return jax.vmap(lambda key: fingerprint(env.step(state, action, key)))(keys)

    masks = np.asarray(jax.jit(jax.vmap(env.legal_action_mask))(states))
    for row, action in np.argwhere(masks & (masks.sum(axis=1, keepdims=True) > 1)):
        rolled = np.unique(outcomes(take(states, row), action), return_inverse=True)[1]
        if rolled.any():
            return env, take(states, np.full(len(keys), row)), rolled
    raise AssertionError("no move rolls")


def foresees(actions, rolled):
    """Whether choices and rolls go together, by a test that errs once in ten thousand."""
    chosen = np.unique(actions, return_inverse=True)[1]
    table = np.zeros((chosen.max() + 1, rolled.max() + 1))
    np.add.at(table, (chosen, rolled), 1)
    return chi2_contingency(table).pvalue < 1e-4


@pytest.mark.parametrize(
    ("game", "name"), cases(DICE, AGENTS, quick=["pig random"], slow=["pig greedy", "pig gumbel"])
)
def test_no_agent_foresees_a_roll(game, name):
    env, states, rolled = before_a_roll(game)
    agent = agent_for(env, name)
    assert agent is None or not foresees(agent.act(env, states, KEY), rolled)


@pytest.mark.parametrize(("game", "name"), cases(DICE, ["seer"], quick=["pig seer"]))
def test_a_player_who_is_shown_the_roll_does(game, name):
    *_, rolled = before_a_roll(game)
    assert foresees(rolled % 2, rolled)


def test_simulations_count_over_all_worlds():
    env, states = positions("digits")
    agent = agent_for(env, "uct")
    assert agent.config.num_worlds(env) == 2
    assert (agent.analyse(env, states, KEY).visit_counts.sum(axis=1) == 16).all()


def test_gumbel_tries_four_actions_in_four_worlds():
    env, states = positions("digits")
    visit_counts = agent_for(env, "gumbel").analyse(env, states, KEY).visit_counts
    assert ((visit_counts > 0).sum(axis=1) == 4).all()
