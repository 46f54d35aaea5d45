import jax
import pytest

from envs_jax.yuxi import rules
from envs_jax.yuxi.cards import Area, Card, Deck, Effect, Operation, Side, Trigger
from tests.envs_jax.yuxi.games import game, position, random_games, unit

SPARK = Effect(Trigger.PLAY, Operation.DAMAGE, 1, Area.CROSS)
CARDS = [
    Card("Spark", points=9, effects=(SPARK, Effect(Trigger.PLAY, Operation.STEAL, 1, Area.RING))),
    Card("Echo", points=9, effects=(Effect(Trigger.HURT, Operation.DAMAGE, 1, Area.CROSS),)),
    Card("Calm", points=9, effects=(Effect(Trigger.HURT, Operation.BOOST, side=Side.ALLY),)),
]
ENV = game().with_decks([Deck("Any", (0,) * 15)], CARDS)


@jax.jit
def spark_at_a1(env, state):
    return rules.traced_step(env.rules, env.tables, env.step(state, 0), rules.FIRST_CELL, None)[1]


@pytest.mark.parametrize(
    ("row", "acted", "cut_off"),
    [
        ([], 0b000, 0),  # Nothing to damage, and no money to steal.
        (["Calm"], 0b011, 0),
        (["Echo", "Calm"], 0b111, 0),
        (["Echo", "Echo"], 0b111, 0b010),  # The first Echo is hurt again in wave 3.
    ],
)
def test_the_trace_names_the_effects_that_acted_and_were_cut_off(row, acted, cut_off):
    units = {cell: unit(card, 1) for cell, card in zip(("b1", "c1"), row, strict=False)}
    trace = spark_at_a1(ENV, position(ENV, units=units, hands=[["Spark"], []]))
    assert (trace.acted.tolist(), trace.cut_off.tolist()) == ([acted, 0], [cut_off, 0])
    assert (trace.played, trace.sources[0]) == (0, 0)


def test_random_games_keep_the_invariants_and_tampering_breaks_them():
    env = game()
    states, _ = random_games(env)
    before, after = (jax.tree.map(lambda x, s=s: x[s], states) for s in (slice(-1), slice(1, None)))
    check = jax.jit(jax.vmap(jax.vmap(env.invariants)))

    def broken(**fields):
        return [
            name for name, held in check(before, after.replace(**fields)).items() if not held.all()
        ]

    assert broken() == []
    assert broken(hands=after.hands[..., ::-1, :]) == ["no card is lost or made"]
    assert "a cell holds a living unit or nothing" in broken(attributes=after.attributes * 0)
    assert broken(turn=after.turn + 1) == ["the game ends by the round limit"]
