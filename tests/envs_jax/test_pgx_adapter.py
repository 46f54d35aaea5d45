import sys

import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest

import envs_jax
import plyzero
from envs_jax.core import random_action
from envs_jax.dependence import traced_chance
from envs_jax.pgx_games import GAMES
from envs_jax.traits import measure_rewards, traits
from tests.toy import TINY


def marked(mark, *names):
    return [pytest.param(name, marks=mark) for name in names]


@pytest.mark.parametrize(
    "name",
    [
        "connect_four",
        *marked(pytest.mark.slow, "tic_tac_toe", "gardner_chess"),
        *marked(pytest.mark.exhaustive, "othello", "go_19x19"),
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
    for number in range(800):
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


DEALT = [
    "leduc_holdem",
    *marked(pytest.mark.exhaustive, "kuhn_poker", "sparrow_mahjong", "backgammon", "2048"),
]


@pytest.mark.parametrize("name", DEALT)
def test_games_of_chance_go_as_they_do_in_pgx(name):
    env, game = envs_jax.make(f"pgx:{name}"), pgx.make(name)
    keys = jax.random.split(jax.random.key(0), 32)
    ours, theirs = (jax.jit(jax.vmap(g.init))(keys) for g in (env, game))
    assert not ours.current_player.any()
    # Pgx's number for the player in each of our seats.
    lots = (theirs.current_player[:, None] + np.arange(env.num_players)) % env.num_players
    ids = np.asarray(getattr(theirs, "_shuffled_players", lots))
    if hasattr(theirs, "_cards"):  # Pgx deals these by number, and not by seat.
        cards = theirs._cards.at[np.arange(32)[:, None], ids].set(theirs._cards[:, :2])
        theirs = theirs.replace(_cards=cards)

    @jax.jit
    @jax.vmap
    def advance(ours, theirs, key):
        choice, roll = jax.random.split(key)
        mask, seen, expected = env.legal_action_mask(ours), env.observe(ours), game.observe(theirs)
        shown = seen.vector if seen.planes is None else seen.planes
        if name == "backgammon":
            checkers = shown[:192].reshape(4, 2, 24).T @ np.array([1, 1, 1, 2])
            rest = shown[192:-1] * np.array([2, -2, 15, -15, *[2] * 6])
            shown = jnp.concatenate([checkers[:, 0] - checkers[:, 1], rest]).round()
        alike = (mask == theirs.legal_action_mask).all() & (shown.ravel() == expected.ravel()).all()
        action = random_action(mask, choice)
        return (
            env.step(ours, action, roll),
            game.step(theirs, action, roll),
            alike | ours.terminated,
        )

    for number in range(3000):
        keys = jax.random.split(jax.random.key(number), 32)
        ours, theirs, alike = jax.device_get(advance(ours, theirs, keys))
        assert alike.all()
        np.testing.assert_array_equal(ours.terminated, theirs.terminated)
        np.testing.assert_array_equal(ours.rewards, np.take_along_axis(theirs.rewards, ids, 1))
        np.testing.assert_array_equal(ids[range(32), ours.current_player], theirs.current_player)
        if ours.terminated.all():
            return
    pytest.fail("the games did not end")


@pytest.mark.parametrize("name", DEALT)
def test_a_game_of_chance_keeps_the_contract_and_has_the_traits_that_it_states(name):
    env = envs_jax.make(f"pgx:{name}")
    envs_jax.check(env, games=8)
    stated, (zero_sum, scale) = traits(env), measure_rewards(env)
    assert (stated.chance, stated.zero_sum) == (traced_chance(env), zero_sum)
    assert stated.reward_scale == pytest.approx(scale, rel=0.3)
    picture = env.render(jax.jit(env.init)(jax.random.key(0)))
    assert picture.startswith("<svg")


def test_leducs_secrets_are_drawn_as_the_deck_would_deal_them_and_never_pictured():
    env = envs_jax.make("pgx:leduc_holdem")
    state = jax.jit(env.init)(jax.random.key(0))
    keys = jax.random.split(jax.random.key(1), 4000)
    worlds = jax.jit(jax.vmap(env.resample_hidden, (None, 0)))(state, keys)
    own, other, public = np.asarray(worlds.inner["_cards"]).T
    assert not np.any((own == other) & (own == public))
    shares = [np.mean(own == other), np.mean(own == public), np.mean(other == public)]
    assert shares == pytest.approx([0.2] * 3, abs=0.03)
    world = jax.tree.map(lambda leaf: leaf[np.argmax(other != state.inner["_cards"][1])], worlds)
    assert env.render(world, 0) == env.render(state, 0)
    assert env.render(world, 1) != env.render(state, 1)


@pytest.mark.exhaustive
def test_sparrow_mahjongs_worlds_hold_every_tile_once():
    env = envs_jax.make("pgx:sparrow_mahjong")
    step, resample = jax.jit(env.step), jax.jit(env.resample_hidden)
    state = jax.jit(env.init)(jax.random.key(0))
    while not state.terminated:
        world = jax.device_get(resample(state, jax.random.key(1)).inner)
        rivers, wall = world["_rivers"], world["_wall"][world["_draw_ix"] :]
        outside = np.bincount([*rivers[rivers >= 0], *wall // 4], minlength=11)
        assert (world["_hands"].sum(axis=0) + outside).tolist() == [4] * 11
        assert (world["_hands"] != state.inner["_hands"]).any()
        state = step(state, env.legal_action_mask(state).argmax())


@pytest.mark.parametrize(
    "name",
    [
        *marked(pytest.mark.slow, "connect_four"),
        *marked(pytest.mark.exhaustive, "tic_tac_toe", "othello", "hex", "go_9x9"),
    ],
)
def test_the_contract_holds_with_its_symmetries(name):
    envs_jax.check(envs_jax.make(f"pgx:{name}"), games=8)


@pytest.mark.exhaustive
def test_a_turned_board_of_2048_slides_the_way_that_it_is_shown():
    env = envs_jax.make("pgx:2048")
    state = jax.jit(env.init)(jax.random.key(0))
    state = state.replace(inner=state.inner | {"_board": jnp.zeros(16, int).at[5].set(9)})

    @jax.jit
    def tile_after(symmetry, action):
        after = env.step(env.transform(state, symmetry), action, jax.random.key(0))
        return jnp.divmod(env.observe(after).planes[..., 9].argmax(), 4)

    for symmetry in range(8):
        left, up, right, down = (tile_after(symmetry, action) for action in range(4))
        assert (left[1], up[0], right[1], down[0]) == (0, 0, 3, 3)


def test_every_board_and_card_game_of_pgx_is_adapted():
    assert set(GAMES) == {name for name in pgx.available_envs() if "minatar" not in name}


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
    [
        ("pgx:chss", "did you mean 'chess'"),
        ("pgx:bridge_bidding", "download"),
        ("pgx:minatar-breakout", "video game"),
        ("pgx:", "hex"),
    ],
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
