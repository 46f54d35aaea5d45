import sys

import jax
import numpy as np
import pgx
import pytest

import envs_jax
import plyzero
from envs_jax.core import random_action
from tests.toy import TINY


def marked(mark, *names):
    return [pytest.param(name, marks=mark) for name in names]


@pytest.mark.parametrize(
    "name",
    [
        "connect_four",
        *marked(pytest.mark.slow, "tic_tac_toe", "othello", "gardner_chess"),
        *marked(pytest.mark.exhaustive, "hex", "go_9x9", "chess", "animal_shogi", "shogi"),
    ],
)
def test_random_games_go_as_they_do_in_pgx(name):
    env, game, keys = (
        envs_jax.make(f"pgx:{name}"),
        pgx.make(name),
        jax.random.split(jax.random.key(0), 8),
    )
    ours, theirs = (jax.jit(jax.vmap(g.init))(keys) for g in (env, game))
    first = np.asarray(theirs.current_player)  # Pgx draws lots for the seats.
    assert not ours.current_player.any() and 0 < first.sum() < len(keys)
    look = jax.jit(jax.vmap(lambda s: (env.legal_action_mask(s), env.observe(s).planes)))
    step, their_step, draw = (jax.jit(jax.vmap(f)) for f in (env.step, game.step, random_action))
    for number in range(600):
        ours, theirs, (mask, planes) = jax.device_get((ours, theirs, look(ours)))
        on = ~theirs.terminated
        np.testing.assert_array_equal(ours.terminated, ~on)
        rewards = np.where(first[:, None] == 0, theirs.rewards, theirs.rewards[:, ::-1])
        np.testing.assert_array_equal(ours.rewards, rewards)
        if not on.any():
            return
        np.testing.assert_array_equal(mask[on], theirs.legal_action_mask[on])
        np.testing.assert_allclose(planes[on], theirs.observation[on], atol=1e-6)
        np.testing.assert_array_equal(ours.current_player[on], (theirs.current_player ^ first)[on])
        assert mask.sum(axis=1).max() <= (env.max_legal_actions or env.num_actions)
        actions = draw(mask, jax.random.split(jax.random.key(number), len(keys)))
        ours, theirs = step(ours, actions), their_step(theirs, actions)
    pytest.fail("the games did not end")


@pytest.mark.parametrize(
    "name",
    [
        *marked(pytest.mark.slow, "tic_tac_toe", "connect_four"),
        *marked(pytest.mark.exhaustive, "othello", "hex", "go_9x9"),
    ],
)
def test_the_contract_holds_with_its_symmetries(name):
    envs_jax.check(envs_jax.make(f"pgx:{name}"), games=8)


@pytest.mark.slow
def test_a_stone_is_described_where_it_lands_and_a_mirror_moves_it():
    env = envs_jax.make("PGX:Connect_Four")
    state = env.play(env.play(env.init(jax.random.key(0)), "1"), "1")
    landing = env.describe_actions(state, np.arange(7)).destination
    assert landing.tolist() == [35, 22, 37, 38, 39, 40, 41]
    assert env.observe(env.play(state, "1")).planes[22 // 7, 22 % 7].any()
    mirrored = env.transform(state, 1)
    np.testing.assert_array_equal(env.observe(mirrored).planes, env.observe(state).planes[:, ::-1])
    assert env.load(env.dump(state)).inner["_step_count"] == 2
    assert env.render(state).startswith("<svg")


@pytest.mark.parametrize(
    ("name", "message"),
    [("pgx:chss", "did you mean 'chess'"), ("pgx:backgammon", "without chance"), ("pgx:", "hex")],
)
def test_other_games_are_refused(name, message):
    with pytest.raises(envs_jax.InputError, match=message):
        envs_jax.make(name)


def test_without_pgx_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pgx", None)
    with pytest.raises(envs_jax.InputError, match=r"plyzero\[pgx\]"):
        envs_jax.make("pgx:chess")


@pytest.mark.slow
def test_it_learns_and_resumes_by_its_folder_alone(tmp_path):
    options = {"selfplay": {"games": 64, "chunk": 8}, "learner": {"batch": 64, "replay": 4000}}
    config = [TINY, options, {"network.channels": 16, "search.sims": 8, "evaluation.every": 99}]
    run = plyzero.train("pgx:tic_tac_toe", config=config, steps=30, out=tmp_path, progress=False)
    assert plyzero.train(resume=run, steps=1, progress=False).metrics()[-1]["step"] == 31
    assert (
        plyzero.match(
            "pgx:tic_tac_toe", f"{run}:sims=0", "random", games=400, opening_moves=0
        ).score
        > 0.8
    )
    with pytest.raises(envs_jax.InputError, match="plays pgx:tic_tac_toe, not pgx:hex"):
        plyzero.match("pgx:hex", run, "random")
