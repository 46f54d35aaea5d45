import json
import re
import shutil
import xml.etree.ElementTree as ET

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from safetensors.numpy import load_file

import envs_jax
import plyzero
from envs_jax import InputError
from plyzero.store.runs import RunFolder
from tests.envs_jax.tactics import boards
from tests.toy import TINY, Pile

GAME = "tests.toy:Pile"


def train(*game, **options):
    return plyzero.train(*game, progress=False, **options)


def checkpoint(run):
    return {k: v.tobytes() for k, v in load_file(run.path / "checkpoint.safetensors").items()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(GAME, config=TINY, steps=4, out=tmp_path_factory.mktemp("run"))


def test_a_resumed_run_equals_a_straight_one_and_its_agent_plays_other_sizes(tmp_path):
    (file := tmp_path / "duel.tbsmap").write_text(boards.DUEL)
    straight = train("tactics", map=file, config=TINY, steps=5, seed=1, out=tmp_path / "straight")
    stopped = train("tactics", map=file, config=TINY, steps=2, seed=1, out=tmp_path / "stopped")
    assert checkpoint(stopped) != checkpoint(straight)
    file.unlink()  # The run has its own copy.
    train(resume=stopped, steps=3)
    assert checkpoint(stopped) == checkpoint(straight)
    assert [e["loss"] for e in stopped.metrics()] == [e["loss"] for e in straight.metrics()]
    assert len(plyzero.match("tactics-6x6", f"{straight}:sims=0", "random", games=4).games) == 4


def test_self_play_learns_a_game_with_repeated_moves(tmp_path):
    config = [TINY, {"selfplay.games": 64, "learner.replay": 2000, "evaluation.every": 1000}]
    learnt = train(GAME, config=config, steps=40, out=tmp_path)
    # Whoever starts can always win, so perfect play scores half against anything, and no less.
    result = plyzero.match(GAME, f"{learnt}:sims=0", "uct:sims=200", games=60)
    assert all(game.score == 1 for game in result.games if game.seat == 0)


def test_the_folder_holds_what_a_researcher_needs(run):
    manifest, log = json.loads((run.path / "run.json").read_text()), run.metrics()
    assert manifest["config"]["search"]["sims"] == 4 and "jax" in manifest["versions"]
    assert [entry["step"] for entry in log] == [1, 2, 3, 4]
    health = {"policy_entropy", "search_kl", "value_error", "draw_rate", "replay_age", "overflow"}
    assert health | {"score_random", "score_greedy", "score_earlier"} <= log[2].keys()
    assert (run.path / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "start" in "".join(ET.parse(run.path / "sample_game.svg").getroot().itertext())


def test_a_run_is_never_overwritten_or_trained_twice_at_once(run):
    before = checkpoint(run)
    with pytest.raises(InputError, match="already exists"):
        train(GAME, steps=1, out=run)
    with RunFolder(run).locked(), pytest.raises(InputError, match="another process"):
        train(GAME, resume=run, steps=1)
    with pytest.raises(InputError, match="leave out seed"):
        train(GAME, resume=run, seed=3)
    with pytest.raises(InputError, match="name the game again"):
        train(resume=run)
    assert checkpoint(run) == before


def test_log_lines_past_the_checkpoint_are_redone(run, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    with (copy / "metrics.jsonl").open("a") as log:
        log.write('{"step": 5, "stale": 1}\n{"step": 6, "lo')
    log = train(GAME, resume=copy, steps=1).metrics()
    assert [entry["step"] for entry in log] == [1, 2, 3, 4, 5] and "stale" not in log[-1]


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(tmp_path):
    losses = {"broken": lambda prediction, batch: jnp.log(prediction.value - 2)}
    with pytest.raises(
        plyzero.DivergenceError, match="at step 1; the checkpoint of step 0 is kept"
    ):
        train(GAME, config=TINY, steps=3, out=tmp_path, losses=losses)
    assert all(
        np.isfinite(x).all() for x in load_file(tmp_path / "checkpoint.safetensors").values()
    )


def test_a_failing_opponent_loses_no_training(tmp_path, monkeypatch):
    def die(*arguments):
        raise plyzero.AgentError("greedy died")

    monkeypatch.setattr("plyzero.agents.simple.GreedyAgent.act", die)
    with pytest.raises(plyzero.AgentError):
        train(GAME, config=TINY, steps=5, out=tmp_path)
    assert load_file(tmp_path / "checkpoint.safetensors")["step"] == 3
    assert [entry["step"] for entry in plyzero.Run(tmp_path).metrics()] == [1, 2, 3]


def test_a_game_object_an_optimiser_with_a_key_and_a_rule_survive_a_resume(tmp_path):
    parts = {"optimizer": optax.noisy_sgd(0.01, key=0), "selection": plyzero.Puct(2.0)}
    train(Pile(), config=TINY, steps=1, out=tmp_path, **parts)
    with pytest.raises(InputError, match="pass the same one"):
        train(GAME, resume=tmp_path, **parts)
    later = Pile()
    later.version = 2
    with pytest.raises(InputError, match="Pile version 1, not Pile version 2"):
        train(later, resume=tmp_path, **parts)
    assert len(train(Pile(), resume=tmp_path, steps=1, **parts).metrics()) == 2
    assert plyzero.load_agent(tmp_path, Pile()).config.selection() == plyzero.Puct(2.0)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["xiangqi", "yuxi-4x4", "yuxi-6x4"])
def test_the_other_games_train_and_resume(game, tmp_path):
    config = [TINY, {"evaluation.opponents": "random", "evaluation.games": 2}]
    train(game, config=config, steps=1, out=tmp_path)
    assert [entry["step"] for entry in train(resume=tmp_path, steps=1).metrics()] == [1, 2]
    assert ET.parse(tmp_path / "sample_game.svg").getroot().tag.endswith("svg")
    assert (tmp_path / "game/cards.toml").exists() == game.startswith("yuxi")


def test_init_from_takes_the_weights_and_their_size(run, tmp_path):
    sizes = {key: value for key, value in TINY.items() if key != "network"}
    child = train(GAME, config=sizes, steps=1, init_from=run, out=tmp_path)
    first, parent = (
        load_file(child.path / "history/step-0000000.safetensors"),
        load_file(run.path / "agent.safetensors"),
    )
    assert first.keys() == parent.keys() and all(np.array_equal(first[k], parent[k]) for k in first)


def test_a_dry_run_writes_nothing(tmp_path):
    forecast = train(GAME, config=TINY, dry_run=True, out=tmp_path / "run")
    assert forecast.positions_per_second > 0 and forecast.state_bytes > 4 * forecast.parameters
    assert not list(tmp_path.iterdir())


def test_an_agent_for_another_game_is_refused(run):
    with pytest.raises(InputError, match="plays Pile, not tactics"):
        plyzero.match("tactics-6x6", run, "random")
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


def test_a_broken_invariant_stops_the_run_and_saves_the_position(tmp_path, monkeypatch):
    class Cursed(Pile):
        def invariants(self, before, after):
            return {"stones go": after.stones <= before.stones, "never four": after.stones != 4}

    with pytest.raises(envs_jax.InputError, match="broken: never four"):
        envs_jax.check(Cursed())
    monkeypatch.setattr(envs_jax, "check", lambda env: None)
    with pytest.raises(plyzero.DivergenceError, match="'never four'") as error:
        train(Cursed(), config=TINY, steps=4, out=tmp_path)
    state = Cursed().load((tmp_path / "broken_invariant.txt").read_text())
    action = int(re.search(r"action (\d)", str(error.value))[1])
    assert Cursed().step(state, action).stones == 4
