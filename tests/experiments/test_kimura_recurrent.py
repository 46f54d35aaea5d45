import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from envs_jax.tactics import notation
from experiments.kimura.recurrent import dqn, game, run, training, tune
from experiments.kimura.recurrent.episodes import Episode, play
from experiments.kimura.recurrent.game import ENV, NONE, TOKENS
from experiments.kimura.recurrent.maps import PROBLEMS, SIZE, Problem
from experiments.kimura.recurrent.memory import Memory, Moves
from experiments.kimura.recurrent.network import ILLEGAL
from experiments.kimura.recurrent.profit_sharing import credit

SMOKE = run.SIZES["smoke"].budget
CHUNK = 256


@jax.jit
@jax.vmap
def advance(state, action):
    after = game.advance(state, action)
    return after, ENV.legal_action_mask(after) & ~after.terminated


def rows(tree, index):
    return jax.tree.map(lambda field: np.asarray(field)[index], tree)


def fastest_win(problem):
    """The fewest Red turns that win, or None, by breadth-first search over every decision."""
    start = ENV.load(problem.text())
    states, legal = rows((start, jax.jit(ENV.legal_action_mask)(start)), None)
    while legal.any():
        parents, actions = np.nonzero(legal)
        chunks = np.resize(np.arange(len(parents)), (-(-len(parents) // CHUNK), CHUNK))
        parts = [advance(rows(states, parents[chunk]), actions[chunk]) for chunk in chunks]
        states, legal = jax.tree.map(lambda *fields: np.concatenate(fields), *parts)
        won = states.rewards[:, 0] > 0
        if won.any():
            return states.turn[won].min() // 2 + 1
        armies = states.armies
        position = np.c_[armies.cell[:, 0], armies.acted[:, 0], armies.cell[:, 1], states.selected]
        states, legal = rows((states, legal), np.unique(position, axis=0, return_index=True)[1])
    return None


def lone_units(problem):
    picture = "/".join(problem.rows)
    halves = picture.replace("R", ".", 1), picture[::-1].replace("R", ".", 1)[::-1]
    return [problem._replace(rows=tuple(half.split("/"))) for half in halves]


def move_text(cells):
    return notation.format_move(*(notation.coordinates(c, SIZE) for c in cells if c != NONE))


def some_moves(moves_left, reward, choices):
    unused = dict.fromkeys(Moves._fields)
    given = {"moves_left": moves_left, "reward": reward, "choices": choices}
    return Moves(**unused | {name: jnp.array(value) for name, value in given.items()})


@pytest.fixture(scope="module")
def weights():
    return training.begin(SMOKE, jax.random.key(0)).weights


def play_round(weights, seed, epsilon, temperature):
    key = jax.random.key(seed)
    return rows(
        play(SMOKE.network, 1, weights, game.starts(), key, epsilon, temperature), np.s_[:, 0]
    )


def test_credit_decays_back_from_the_end_of_a_rewarded_episode():
    moves_left = jnp.array([3, 2, 1, 0])
    assert credit(1.0, moves_left, 0.5).tolist() == [0.125, 0.25, 0.5, 1]
    assert not credit(0.0, moves_left, 0.5).any()


def test_the_dqn_target_follows_greedy_emissions_and_stops_at_others():
    # The online network prefers token 1. The lagged one values it at 0.2, 0.3 and 0.4 by emission.
    online = np.tile([0.0, 1.0, ILLEGAL], (5, 3, 1))
    lagged = np.tile([[9, 0.2, ILLEGAL], [9, 0.3, ILLEGAL], [9, 0.4, ILLEGAL]], (5, 1, 1))
    padded = [np.pad(v, [(0, 0), (0, 0), (0, TOKENS - 3)], "edge") for v in (online, lagged)]
    moves = some_moves(
        moves_left=[0, 0, 2, 0, 0],
        reward=[1.0, 0.0, 1.0, 1.0, 1.0],
        choices=[[0, 1, 1], [1, 1, 1], [1, 1, 1], [1, 0, 1], [1, 1, 0]],
    )
    wanted = [[1, 1, 1], [0, 0, 0], [0.45, 0.45, 0.45], [0.3, 1, 1], [0.4, 0.4, 1]]
    targets = dqn.targets(moves, *padded, next_value=jnp.full(5, 0.5), discount=0.9)
    np.testing.assert_allclose(targets, wanted, rtol=1e-6)
    inflated = dqn.targets(moves, padded[0], 10 * padded[1], jnp.full(5, 5.0), discount=0.9)
    assert inflated.max() == 1


@pytest.mark.slow
def test_memory_draws_only_the_latest_kept_episodes_and_none_of_their_padding():
    memory = Memory.empty(maps=2, capacity=3)
    blank = jax.tree.map(lambda ring: ring[:, :1], memory.episodes)
    add = jax.jit(Memory.add)
    for number in range(1, 6):
        episode = blank._replace(length=blank.length + 2, reward=blank.reward + number)
        memory = add(memory, episode, np.array([[False], [number != 4]]))
    draw = jax.jit(Memory.draw, static_argnums=2)
    for window, kept in (2, {3, 5}), (9, {2, 3, 5}):
        moves = draw(memory, jax.random.key(0), 100, window)
        assert set(moves.reward.tolist()) == kept
        assert set(moves.moves_left.tolist()) == {0, 1}


@pytest.mark.slow
def test_the_masks_allow_exactly_the_legal_moves(weights):
    played = [play_round(weights, seed, 0.5, 1.0) for seed in range(60)]
    episodes = Episode(*map(np.concatenate, zip(*played, strict=True)))
    could_attack = episodes.legal[:, :, 2, :NONE].any(axis=-1)
    could_attack &= np.arange(game.HORIZON) < episodes.length[:, None]
    chosen = [0, *np.flatnonzero(could_attack.any(axis=1))[:8], episodes.reward.argmax()]
    assert episodes.reward[chosen[-1]] == 1
    flee, step = jax.jit(game.flee), jax.jit(ENV.step)
    for index in chosen:
        episode, state = rows(episodes, index), ENV.load(PROBLEMS[index % len(PROBLEMS)].text())
        for legal, choices in zip(episode.legal[: episode.length], episode.choices, strict=False):
            origins, destinations, targets = map(np.flatnonzero, legal)
            moves, made = ENV.moves(state), move_text(choices)
            origin, journey = made.split(">")[0], made.split("x")[0]
            waits = {move_text([cell, cell]).split(">")[0] for cell in origins}
            assert waits == {move.split(">")[0] for move in moves}
            walks = {move for move in moves if move.startswith(origin) and "x" not in move}
            assert {move_text([choices[0], cell]) for cell in destinations} == walks
            endings = {move for move in moves if move.startswith(journey)}
            assert {move_text([*choices[:2], cell]) for cell in targets} == endings
            state = ENV.play(state, made)
            if state.current_player == 1 and not state.terminated:
                state = step(state, flee(state))
        assert state.terminated and state.rewards[0] == episode.reward


@pytest.mark.slow
def test_each_emission_depends_on_the_choices_before_it_and_on_no_other(weights):
    board, legal = np.ones(game.FEATURES, bool), np.ones((3, TOKENS), bool)
    scores = jax.jit(lambda choices: SMOKE.network.apply(weights, board, legal, choices))
    plain = scores(np.zeros(3, int))
    changed = [(scores(choices) != plain).any(axis=1).tolist() for choices in np.eye(3, dtype=int)]
    assert changed == [[False, True, True], [False, False, True], [False, False, False]]


@pytest.mark.slow
def test_blue_flees_by_walking_distance():
    # The corridor's far end is the nearest cell to Red as the crow flies.
    picture = "R.....", "#####.", "..B...", *["######"] * 3
    state = ENV.play(ENV.load(Problem("path", picture, 3).text()), "1,1>1,1")
    assert ENV.move_text(state, [int(jax.jit(game.flee)(state))]) == "3,3>1,3"


def test_the_published_options_won_an_equal_tuning_on_another_seed():
    tuning = run.PAPER.read()["recurrent-tuning"]
    published = run.PAPER.read()["recurrent"]
    size = run.SIZES["cpu"]
    assert tuning["dqn"]["trials"] == tuning["profit_sharing"]["trials"]
    assert tune.SEED not in size.seeds
    for name in tune.SEARCHES:
        assert size.methods[name]._asdict() == tuning[name]["best"]
        options = published[f"{name}, seed {size.seeds[0]}"]["options"]
        assert options.items() >= tuning[name]["best"].items()


@pytest.mark.slow
@pytest.mark.parametrize("stride", [12, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_every_map_has_one_turn_to_spare_and_every_chase_needs_both_units(stride):
    assert len({problem.rows for problem in PROBLEMS}) == 24
    for problem in PROBLEMS[::stride]:
        assert fastest_win(problem) == problem.red_turns - 1, problem
        if problem.group == "chase":
            assert [fastest_win(alone) for alone in lone_units(problem)] == [None, None], problem


@pytest.mark.exhaustive
def test_the_full_size_lowers_for_cuda():
    budget, methods, *_ = run.SIZES["full"]
    key = jax.random.key(0)
    learner = training.begin.eval_shape(budget, key)
    playing = budget.network, budget.copies, learner.weights, game.starts(), key, 0.1, 1.0
    steps = [(play, playing)]
    for name in tune.SEARCHES:
        steps += [
            (training.learn, (budget, methods[name], learner, play.eval_shape(*playing), key))
        ]
    for step, arguments in steps:
        text = jax.export.export(step, platforms=["cuda"])(*arguments).mlir_module()
        assert "dot_general" in text and "callback" not in text


@pytest.mark.slow
def test_the_smoke_size_runs_and_resumes(tmp_path, monkeypatch):
    path = tmp_path / "recurrent.json"
    run.main("smoke", tmp_path)
    first = json.loads(path.read_text())
    for name in tune.SEARCHES:
        curve = first[f"{name}, seed 1"]["curve"]
        assert 0 <= curve["steps"][-1] - SMOKE.steps < len(PROBLEMS) * game.HORIZON
        assert len(curve["greedy"]) == len(curve["exploring"]) == SMOKE.points
        won = [first[f"{name}, seed {seed}"]["final"]["greedy"]["all"] for seed in (1, 2)]
        assert np.mean(won) > 0.02 > first["random"]["all"]

    lost = first["dqn, seed 2"]
    path.write_text(json.dumps({key: value for key, value in first.items() if value != lost}))
    trained = []
    monkeypatch.setattr(run, "train", lambda *job: trained.append(job[2]) or training.train(*job))
    run.main("smoke", tmp_path)
    assert trained == [2]
    assert json.loads(path.read_text())["dqn, seed 2"]["curve"] == lost["curve"]
