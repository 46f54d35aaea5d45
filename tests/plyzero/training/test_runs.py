"""Starting a run, and what its folder holds."""

import json
import re
import shutil
import xml.etree.ElementTree as ET

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import load_file

import envs_jax
import plyzero
from envs_jax import InputError
from plyzero import runtime
from plyzero.store import holds
from plyzero.store.runs import RunFolder
from plyzero.training import learner
from plyzero.training.config import configure
from plyzero.training.launch import Recipe
from plyzero.training.trainer import Trainer
from tests.conftest import ROOT
from tests.plyzero.training.quick import GAME, QUIET, arrays, files, shorten, steps, train
from tests.toy import TINY, Pile


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        shorten(patch)
        return train(GAME, config=QUIET, steps=4, out=tmp_path_factory.mktemp("run"))


@pytest.mark.slow
def test_the_preset_learns_tic_tac_toe_and_the_folder_holds_what_a_researcher_needs(tmp_path):
    run = train("pgx:tic_tac_toe", steps=10, config={"evaluation.every": 100}, out=tmp_path)
    manifest, log = json.loads((tmp_path / "run.json").read_text()), run.metrics()
    assert manifest["config"]["search"]["sims"] == 16 and "jax" in manifest["versions"]
    assert steps(run) == list(range(1, 11))
    health = {"policy_entropy", "search_kl", "value_error", "draw_rate", "replay_age", "overflow"}
    assert health | {"score_random", "score_greedy", "score_earlier"} <= log[-1].keys()
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "start" in "".join(ET.parse(tmp_path / "sample_game.svg").getroot().itertext())
    # The policy plays alone, from random openings that already decide some games.
    assert log[-1]["score_random"]["low"] > 0.7 and log[-1]["score_earlier"]["low"] > 0.6


@pytest.mark.slow
def test_self_play_learns_a_game_with_repeated_moves_from_outcomes_alone(tmp_path, quick):
    config = [QUIET, {"selfplay": {"games": 64, "td_lambda": 1}, "learner.replay": 2000}]
    agent = plyzero.load_agent(train(GAME, config=config, steps=40, out=tmp_path), Pile(), sims=0)
    wins = {0: False}
    for stones in range(1, 12):
        outcomes = [stones == n or wins.get(stones - n) is (n == 2) for n in (1, 2, 3)]
        wins[stones] = any(outcomes)
        state = jax.tree.map(lambda x: x[None], Pile().position(stones))
        assert outcomes[agent.act(Pile(), state, jax.random.key(0))[0]] == wins[stones]


def test_training_seconds_leave_out_compilation_and_the_log_gives_the_rate(run):
    log = run.metrics()
    spent = np.cumsum([entry["selfplay_seconds"] + entry["learner_seconds"] for entry in log])
    assert [entry["training_seconds"] for entry in log] == pytest.approx(spent)
    assert [entry["updates"] for entry in log] == [4, 8, 12, 16]
    assert log[0]["learning_rate"] == pytest.approx(3e-3 * 2.5 / 51, rel=1e-2)


def test_the_device_is_named_and_an_unused_gpu_gets_a_warning(
    tmp_path, quick, monkeypatch, capsys, caplog
):
    monkeypatch.setattr(runtime, "unused_gpu", lambda: "an idle GPU")
    plyzero.train(GAME, config=QUIET, steps=1, out=tmp_path)
    assert capsys.readouterr().err.startswith("Training on the CPU")
    assert "warning: an idle GPU" in caplog.messages


def test_a_run_is_never_overwritten_or_trained_twice_at_once(run, quick):
    before = files(run.path)
    with pytest.raises(InputError, match="already exists"):
        train(GAME, steps=1, out=run)
    with RunFolder(run).locked(), pytest.raises(InputError, match="another process"):
        train(GAME, resume=run, steps=1)
    with pytest.raises(InputError, match="leave out seed"):
        train(GAME, resume=run, seed=3)
    with pytest.raises(InputError, match="name the game again"):
        train(resume=run)
    assert files(run.path) | {".lock": b""} == before | {".lock": b""}


@pytest.mark.parametrize("fate", ["moved", "removed", "moved, on a system with no /proc"])
def test_a_live_run_never_writes_to_one_that_took_its_place(tmp_path, quick, monkeypatch, fate):
    place, moved, newcomer = tmp_path / "run", tmp_path / "moved", {}
    if "no /proc" in fate:
        monkeypatch.setattr(holds, "_OPEN_FILES", tmp_path / "absent")

    def supplant(metrics):
        if metrics["step"] == 1:
            shutil.rmtree(place) if fate == "removed" else place.rename(moved)
            newcomer.update(files(train(GAME, config=QUIET, steps=2, seed=1, out=place).path))

    options = {"config": QUIET, "steps": 4, "out": place, "on_metrics": supplant}
    if fate == "moved" and holds._OPEN_FILES.is_dir():
        first = train(GAME, **options)
        assert (first.path, steps(first), arrays(first)["step"]) == (moved, [1, 2, 3, 4], 4)
    else:
        with pytest.raises(FileNotFoundError, match=f"removed or replaced .*{place}"):
            train(GAME, **options)
    assert files(place) == newcomer


def test_a_run_that_made_no_step_gives_way_to_the_corrected_command(tmp_path, quick, monkeypatch):
    def fail(trainer, state):
        with pytest.raises(InputError, match="another process"):
            train(GAME, config=QUIET, steps=1, out=tmp_path)
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Trainer, "step", fail)
        train(GAME, config=QUIET, steps=1, out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        train(GAME, config=QUIET, steps=1, out=tmp_path)
    (tmp_path / "notes.txt").unlink()
    assert steps(train(GAME, config=QUIET, steps=1, seed=7, out=tmp_path)) == [1]
    assert RunFolder(tmp_path).manifest()["seed"] == 7


def test_a_mistake_in_a_part_leaves_no_folder(tmp_path, quick):
    with pytest.raises(AttributeError):
        train(GAME, config=QUIET, out=tmp_path / "run", losses={"typo": lambda p, b: p.valeu})
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_non_finite_loss_keeps_the_last_good_checkpoint(tmp_path, quick):
    losses = {"broken": lambda prediction, batch: jnp.log(prediction.value - 2)}
    with pytest.raises(plyzero.DivergenceError, match="step 1; the checkpoint of step 0 is kept"):
        train(GAME, config=QUIET, steps=3, out=tmp_path, losses=losses)
    assert all(np.isfinite(x).all() for x in arrays(plyzero.Run(tmp_path)).values())


def test_a_failing_evaluation_loses_no_training(tmp_path, quick, monkeypatch):
    def die(*arguments):
        raise plyzero.AgentError("greedy died")

    monkeypatch.setattr("plyzero.training.evaluation.Tracker.evaluate", die)
    with pytest.raises(plyzero.AgentError):
        train(GAME, config=TINY, steps=5, out=tmp_path)
    assert (arrays(run := plyzero.Run(tmp_path))["step"], steps(run)) == (3, [1, 2, 3])


@pytest.mark.slow
def test_init_from_takes_the_weights_their_size_and_their_updates(run, tmp_path, quick):
    sizes = {key: value for key, value in TINY.items() if key != "network"}
    child = train(GAME, config=sizes | QUIET[1], steps=1, init_from=run, out=tmp_path)
    first = load_file(child.path / "history/step-0000000.safetensors")
    parent = load_file(run.path / "agent.safetensors")
    assert first.keys() == parent.keys() and all(np.array_equal(first[k], parent[k]) for k in first)
    assert child.metrics()[0]["updates"] == 16 + 4


def test_init_from_restarts_neither_shaping_nor_the_rate_unless_they_are_named():
    scratch = plyzero.preset("tactics")
    agent = ROOT / "tests/stored/agent-v1-tactics.safetensors"
    recipe = Recipe("tactics-6x6", {}, None, agent)
    assert scratch.selfplay.shaping > recipe.config.selfplay.shaping == 0
    later = np.array([100, 5000, 10**6])
    # The file tells only of 4,864 positions, from which this preset would make 57 updates.
    np.testing.assert_allclose(
        learner.learning_rate(recipe.config.learner, later),
        learner.learning_rate(scratch.learner, 57 + later),
        rtol=1e-5,
    )
    own = {"learner.learning_rate": 0.004, "selfplay.shaping": 0.2}
    named = Recipe(recipe.env, {}, own, agent).config
    size = {"blocks": 1, "channels": 4, "pointwise": False}
    assert named == configure(scratch, own, {"network": size})


@pytest.mark.slow
def test_a_narrow_window_learns_from_the_latest_step_alone(run, tmp_path, quick):
    narrow = train(GAME, config=[*QUIET, {"learner.window": 0.25}], steps=5, out=tmp_path)
    *early, fifth = (entry["replay_age"] for entry in narrow.metrics())
    assert early == [0] * 4 and 0 < fifth < 1 and run.metrics()[1]["replay_age"] > 0


def test_a_dry_run_writes_nothing(tmp_path, quick):
    forecast = train(GAME, config=TINY, dry_run=True, out=tmp_path / "run")
    assert forecast.positions_per_second > 0 and forecast.state_bytes > 4 * forecast.parameters
    assert not list(tmp_path.iterdir())


def test_an_agent_for_another_game_is_refused(run):
    with pytest.raises(InputError, match="plays Pile, not tactics"):
        plyzero.load_agent(run, "tactics-6x6")
    later = Pile()
    later.version = 2
    with pytest.raises(InputError, match="Pile version 1, not 2"):
        plyzero.load_agent(run, later)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-3] + bytes([data[-3] ^ 1]) + data[-2:],
        lambda data: data.replace(b'blocks\\": 1', b'blocks\\": 9'),
    ],
)
def test_a_damaged_agent_is_refused(run, tmp_path, damage):
    (tmp_path / "agent.safetensors").write_bytes(
        damage((run.path / "agent.safetensors").read_bytes())
    )
    with pytest.raises(InputError, match=r"agent\.safetensors: damaged"):
        plyzero.load_agent(tmp_path, Pile())


@pytest.mark.slow
def test_a_broken_invariant_stops_the_run_and_saves_the_position(tmp_path, monkeypatch):
    class Cursed(Pile):
        has_hidden_state = False

        def invariants(self, before, after):
            return {"stones go": after.stones <= before.stones, "never four": after.stones != 4}

    with pytest.raises(envs_jax.InputError, match="broken: never four"):
        envs_jax.check(Cursed())
    shorten(monkeypatch)
    with pytest.raises(plyzero.DivergenceError, match=f"{tmp_path}.*'never four'") as error:
        train(Cursed(), config=QUIET, steps=4, out=tmp_path)
    state = Cursed().load((tmp_path / "broken_invariant.txt").read_text())
    action = int(re.search(r"action (\d)", str(error.value))[1])
    assert Cursed().step(state, action).stones == 4
