import jax
import jax.numpy as jnp
import numpy as np
import pytest

import envs_jax
from plyzero.search.slots import legal_slots, slot_count
from plyzero.store.runs import RunFolder
from plyzero.training import checkpoints, learner, replay, selfplay
from plyzero.training.config import TrainConfig, configure
from plyzero.training.trainer import Trainer
from tests.plyzero.training.quick import GAME, QUIET, arrays, train
from tests.toy import TINY, Pile


def knows_nothing(states, actions, keys):
    return jnp.zeros(actions.shape), jnp.zeros(len(actions))


def player(env, config):
    key = jax.random.key(1)
    return jax.jit(lambda *now: selfplay.play_chunk(env, knows_nothing, None, config, *now, key))


def piles(stones):
    return jax.vmap(Pile().position)(stones, np.arange(len(stones)) % 2)


def column(*values):
    return jnp.array(values, jnp.float32)[:, None]


def test_returns_follow_the_mover_and_stop_at_the_end_of_a_game():
    # A moves twice, B wins; then a new game, cut short by the end of the chunk.
    values, rewards = column(0.1, 0.2, 0.3, 0.4, 0.5), column(0, 0, 1, 0, 0)
    discounts, last_q = column(1, -1, 0, -1, 1), jnp.array([0.7])

    def targets(mix):
        return selfplay.lambda_returns(values, rewards, discounts, last_q, mix)[0][:, 0]

    np.testing.assert_allclose(targets(1.0), [-1, -1, 1, -0.7, 0.7], atol=1e-6)
    np.testing.assert_allclose(targets(0.0), values[:, 0], atol=1e-6)
    np.testing.assert_allclose(targets(0.5), [-0.0625, -0.225, 0.65, -0.1, 0.6], atol=1e-6)


def test_auxiliary_targets_do_not_cross_into_the_next_game():
    ended = jnp.array([False, True, False, False])[:, None]
    found = selfplay.future_mean(column(0, 4, 8, 16), ended, 0.5)
    np.testing.assert_allclose(found[:, 0], [2, 4, 12, 16])


@pytest.mark.slow
def test_no_root_is_finished_after_a_reset():
    env, config = Pile(), configure(TrainConfig(), TINY, {"selfplay.chunk": 40})
    games, samples, sums, _ = player(env, config)(piles(np.full(8, 9)), 0)
    assert sums["games"] > 40 and not samples.state.terminated.any() and not games.terminated.any()
    np.testing.assert_allclose(samples.value[samples.state.stones == 1], 1)
    np.testing.assert_allclose(samples.policy.sum(axis=-1), 1, atol=1e-2)


def test_shaping_pays_the_heuristic_to_each_mover_and_fades():
    class Leads(Pile):
        def heuristic(self, state):
            return jnp.float32(0.5)

    options = {"chunk": 1, "td_lambda": 1, "shaping": 1, "shaping_steps": 1}
    play = player(Leads(), configure(TrainConfig(), TINY, {"selfplay": options}))
    games = piles(np.full(2, 99))
    np.testing.assert_allclose(play(games, 1)[1].value[0], np.tanh([0.5, -0.5]) / 2, atol=1e-6)
    np.testing.assert_allclose(play(games, 10**6)[1].value[0], 0, atol=1e-5)


@pytest.mark.slow
def test_with_td_lambda_1_every_drawn_target_is_the_outcome_of_its_game(tmp_path, quick):
    # No game ends within a step of one decision, and many are under way at any time.
    config = [QUIET, {"selfplay": {"chunk": 1, "td_lambda": 1}, "learner.replay": 400}]
    losses = {"no_outcome": lambda prediction, batch: 1.0 * (jnp.abs(batch.value) != 1)}
    run = train(GAME, config=config, steps=20, out=tmp_path, losses=losses)
    log, stored = run.metrics(), {k: v[:20] for k, v in arrays(run).items() if "replay" in k}
    assert all(entry["loss_no_outcome"] == 0 for entry in log)
    assert log[0]["loss_value"] == 0 < log[-1]["loss_value"]
    stones, mover = stored["replay/state/stones"], stored["replay/state/current_player"]
    for game in range(8):
        ends = np.flatnonzero(np.diff(stones[:, game]) > 0)
        winners = mover[ends[np.searchsorted(ends, np.arange(ends[-1] + 1))], game]
        outcomes = np.where(mover[: len(winners), game] == winners, 1, -1)
        np.testing.assert_array_equal(stored["replay/value"][: len(winners), game], outcomes)

    bootstrapping = Trainer(Pile(), configure(TrainConfig(), config, {"selfplay.td_lambda": 0.5}))
    state, _ = checkpoints.load(bootstrapping, RunFolder(run))
    assert state.written > 10 and (np.abs(state.replay.value[: state.written]) == 1).all()


def test_a_position_waits_for_the_end_of_its_game():
    def chunk(rewards, discounts):
        value, pending = selfplay.returns_so_far(column(*rewards), column(*discounts))
        return replay.Sample(None, None, value, None, pending)

    ring = replay.Sample(None, None, jnp.zeros((6, 1)), None, jnp.zeros((6, 1)))
    ring = replay.insert(ring, chunk((0, 0), (1, -1)), 0)
    assert not replay.finished(ring, 2).any()
    ring = replay.insert(ring, chunk((3, 0), (0, -1)), 2)
    assert ring.value[replay.finished(ring, 4)].tolist() == [-3, -3, 3]
    assert set(replay.draw(ring, 4, 2, 50, jax.random.key(0))[0].value.tolist()) == {-3, 3}


def test_replay_draws_only_what_it_holds_and_knows_its_age():
    def steps(number, rows):
        return replay.Sample(None, None, jnp.full((rows, 5), float(number)), None)

    ring = steps(-1, 6)
    for step in range(5):
        ring = replay.insert(ring, steps(step, 2), 2 * step)
        drawn, age = replay.draw(ring, 2 * step + 2, 2, 200, jax.random.key(step))
        assert set(drawn.value.tolist()) == set(range(max(step - 2, 0), step + 1))
        np.testing.assert_array_equal(age, step - drawn.value)


@pytest.mark.slow
def test_augmentation_keeps_each_target_with_its_action():
    env = envs_jax.make("tactics-6x6")

    @jax.jit
    def batches(key):
        states = jax.vmap(env.init)(jax.random.split(key, 64))
        policy = legal_slots(env, states, slot_count(env)).legal.astype(jnp.float16)
        samples = replay.Sample(states, policy, jnp.zeros(64), jnp.zeros((64, 1)))
        return [learner.make_batch(env, samples, augment, key) for augment in (False, True)]

    plain, turned = jax.device_get(batches(jax.random.key(0)))
    assert np.mean(plain.actions.number[plain.legal] != turned.actions.number[plain.legal]) > 0.5
    np.testing.assert_allclose(
        *(b.actions.features[plain.legal] for b in (plain, turned)), atol=1e-6
    )
