"""Going on with a run: what it keeps, what it refuses, what may change and how that is recorded."""

import dataclasses
import json
import shutil

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import envs_jax
import plyzero
from envs_jax import InputError
from envs_jax.xiangqi import Xiangqi
from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.files import SHIPPED_CARDS
from plyzero import runtime
from plyzero.arena.rules import rules_for
from plyzero.store import fingerprints
from plyzero.store.runs import RunFolder
from plyzero.training import checkpoints, launch, opponents
from plyzero.training.config import configure
from plyzero.training.evaluation import Tracker
from plyzero.training.parts import Parts
from plyzero.training.resuming import Resumption
from plyzero.training.trainer import Trainer
from tests.conftest import ROOT
from tests.envs_jax.tactics import boards
from tests.plyzero.training.quick import GAME, QUIET, arrays, files, shorten, steps, train
from tests.toy import TINY, Pile

CONFIG = configure(plyzero.TrainConfig(), TINY)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        shorten(patch)
        return train(GAME, config=QUIET, steps=4, out=tmp_path_factory.mktemp("run"))


@pytest.fixture
def run(original, tmp_path, quick):
    return RunFolder(shutil.copytree(original.path, tmp_path / "run"))


def same_checkpoint(one, other):
    one, other = arrays(one), arrays(other)
    return one.keys() == other.keys() and all(one[k].tobytes() == other[k].tobytes() for k in one)


def test_a_resumed_run_equals_a_straight_one_and_records_nothing(original, tmp_path, quick):
    stopped = train(GAME, config=QUIET, steps=1, out=tmp_path)
    assert not same_checkpoint(stopped, original)
    train(GAME, resume=stopped, steps=3)
    assert same_checkpoint(stopped, original) and "resumes" not in RunFolder(stopped).manifest()
    assert [e["loss"] for e in stopped.metrics()] == [e["loss"] for e in original.metrics()]


@pytest.mark.exhaustive
@pytest.mark.parametrize("game", ["tactics", "xiangqi", "yuxi-4x4", "yuxi-6x4"])
def test_every_game_resumes_from_its_own_files_as_if_it_had_run_straight(game, tmp_path):
    (file := tmp_path / "duel.tbsmap").write_text(boards.DUEL)
    config = [TINY, {"evaluation.opponents": "random", "evaluation.games": 2}]
    options = {"config": config, "map": file if game == "tactics" else None}
    straight, stopped = (train(game, steps=n, out=tmp_path / f"{n}", **options) for n in (2, 1))
    file.unlink()
    assert same_checkpoint(train(resume=stopped, steps=1), straight)
    assert (stopped.path / "sample_game.svg").read_text().startswith("<svg")


def test_damaged_lines_and_agents_cost_only_themselves(run, caplog, monkeypatch):
    log = run.path / "metrics.jsonl"
    first, _, third, fourth = log.read_bytes().splitlines()
    damaged = [b'{"step": 2, "lo\xff\0', b"{}", b"[1]", b'{"step": "2"}']
    damaged += [b'{"step": 2, "score_random": {}}', b'{"step": 2, "loss": "x"}']
    stale = [b'{"step": 5, "stale": 1}', b'{"step": 6, "lo']
    log.write_bytes(b"\r\n".join([b"\xef\xbb\xbf" + first, *damaged, b"", third, fourth, *stale]))
    run.history_file(4).write_bytes(b"")
    assert steps(run) == [1, 3, 4, 5]
    assert f"{log}, line 2 and 5 more: damaged, and left out" in caplog.messages

    earlier = []
    monkeypatch.setattr(Tracker, "evaluate", lambda _, now, then: earlier.append(then.name) or ())
    resumed = train(GAME, resume=run, steps=1)
    assert steps(resumed) == [1, 3, 4, 5] and "stale" not in resumed.metrics()[-1]
    assert (run.path / "metrics.damaged").read_bytes().splitlines() == damaged
    assert earlier == [run.history_file(3).name]


@pytest.mark.slow
def test_a_run_takes_larger_sizes_to_another_machine_and_records_both(run, monkeypatch):
    machine = runtime.describe() | {"hardware": {"devices": "1 x H100"}}
    monkeypatch.setattr(runtime, "describe", lambda: machine)
    larger = {"selfplay": {"games": 12, "chunk": 3}, "learner": {"batch": 24, "replay": 500}}
    log = train(GAME, resume=run, config=larger, steps=1).metrics()
    assert log[-1]["positions"] - log[-2]["positions"] == 36 and log[-1]["replay_age"] > 0
    train(GAME, resume=run, steps=1)
    (record,) = run.manifest()["resumes"]
    assert (record["step"], record["hardware"]) == (4, machine["hardware"])
    assert record["changes"]["selfplay.games"] == {"from": 8, "to": 12}
    assert len(record["changes"]) == 4 and arrays(run)["replay/targets/value"].shape == (12, 12)


@pytest.mark.parametrize(
    ("changes", "kept"),
    [
        ({"selfplay.games": 12, "learner.replay": 500}, 96),
        ({"selfplay.games": 4, "learner.replay": 32}, 32),
        ({"selfplay.chunk": 6}, 96),
        ({"selfplay.games": 64}, 0),
    ],
)
def test_other_sizes_keep_the_newest_positions_once_each(run, changes, kept):
    before, config = arrays(run), configure(CONFIG, changes)
    state, _ = checkpoints.load(Trainer(Pile(), config), run)
    by_age = np.roll(
        before["replay/targets/value"], -4, axis=0
    ).ravel()  # The fourth step wrapped around.
    assert state.written * config.selfplay.games == kept
    np.testing.assert_array_equal(state.replay.targets["value"].ravel()[:kept], by_age[96 - kept :])
    assert set(state.games.stones.tolist()) <= set(before["games/stones"].tolist())


def test_changes_that_cannot_work_or_that_fail_leave_the_run_as_it_was(run, monkeypatch):
    def fail(trainer, state):
        raise MemoryError

    before = files(run.path)
    for option, value in ("network.channels", 16), ("learner.optimizer", "muon"):
        with pytest.raises(InputError, match=f"{option} is .*, and cannot change"):
            train(GAME, resume=run, config={option: value})
    monkeypatch.setattr(Trainer, "step", fail)
    with pytest.raises(MemoryError):
        train(GAME, resume=run, config={"evaluation.every": 9})
    assert files(run.path) | {".lock": b""} == before | {".lock": b""}


def test_an_opponent_with_a_space_is_kept_wherever_the_run_resumes(run, tmp_path, monkeypatch):
    played = []
    monkeypatch.setattr(
        "plyzero.training.api.Tracker.evaluate", lambda t, *_: played.append(t) or ()
    )
    monkeypatch.chdir(tmp_path)
    base = run.path.rename("old run")
    name = "old run:sims=0"
    train(GAME, config=[TINY, {"evaluation.opponents": f"{name} random"}], steps=1, out="new")
    stored = (base / "agent.safetensors").read_bytes()
    train(GAME, resume=base, steps=1)
    monkeypatch.chdir(ROOT)
    new = RunFolder(train(GAME, resume=tmp_path / "new", steps=1))
    (copy,) = new.path.glob("opponents/*")
    assert list(played[-1].opponents) == [name, "random"] and copy.read_bytes() == stored
    assert played[-1].opponents[name].endswith(f"{copy.name}:sims=0")

    shutil.copy(tmp_path / base / "agent.safetensors", copy)
    with pytest.raises(InputError, match=f"{copy}: not the opponent that the run stored"):
        train(GAME, resume=new, steps=1)
    monkeypatch.chdir(tmp_path)
    train(GAME, resume=new, config={"evaluation.opponents": f"{name} random"}, steps=1)
    assert list(new.manifest()["resumes"][0]["changes"]) == ["opponents"]


def test_opponents_part_at_spaces_outside_quotes_and_paths(tmp_path):
    (tmp_path / "Bob's  old run").mkdir()
    text = """ random Bob's  old run:sims=2 greedy "engine:command=a b" 'c d':sims=1 """
    found = ["random", "Bob's  old run:sims=2", "greedy", "engine:command=a b", "c d:sims=1"]
    assert list(opponents.read(text, "xiangqi", [tmp_path])) == found


def test_a_released_run_finds_its_opponent_from_above_but_starts_no_code(run, tmp_path):
    def reopened(text):
        manifest = run.manifest()
        manifest.pop("opponents", None)
        manifest["config"]["evaluation"]["opponents"] = text
        (run.path / "run.json").write_text(json.dumps(manifest | {"format_version": 1}))
        return Resumption(run, GAME, None, Parts())

    assert reopened("run").opponents["run"].spec == run.agent_file
    with pytest.raises(InputError, match="names code"):
        reopened("run:network=mine.py:Net")


@dataclasses.dataclass(frozen=True)
class Bold(plyzero.Puct):
    pass


class Net(nn.Module):
    activation: object = nn.relu

    @nn.compact
    def __call__(self, observation, actions):
        x = self.activation(nn.Dense(4)(observation.planes[:, 0, 0]))
        return plyzero.Prediction(jnp.take_along_axis(x, actions.number, axis=1), x[:, 3])


def weighted(weight):
    return {"size": lambda prediction, batch: weight * prediction.value**2}


@pytest.mark.slow
def test_parts_and_a_game_object_must_be_the_same_and_then_survive_a_resume(tmp_path, quick):
    def parts():
        optimizer = optax.noisy_sgd(optax.linear_schedule(0.01, 0.001, 10, 5000), key=0)
        own = {"selection": plyzero.Puct(2.0), "network": Net(), "losses": weighted(0.1)}
        return own | {"optimizer": optimizer}

    train(Pile(), config=QUIET, steps=1, out=tmp_path, **parts())
    with pytest.raises(InputError, match="pass the same one"):
        train(GAME, resume=tmp_path, **parts())
    later = Pile()
    later.version = 2
    with pytest.raises(InputError, match="Pile version 1, not Pile version 2"):
        train(later, resume=tmp_path, **parts())
    for other, message in [
        ({"optimizer": optax.noisy_sgd(0.01, key=0)}, "another optimizer"),
        ({"selection": plyzero.Puct(3.0)}, "selection.exploration 2, not 3"),
        ({"selection": Bold(2.0)}, "selection Puct, not Bold"),
        ({"network": Net(nn.tanh)}, "network.activation relu, not tanh"),
        ({"losses": weighted(0.2)}, "another loss 'size'"),
    ]:
        with pytest.raises(InputError, match=f"started with {message}"):
            train(Pile(), resume=tmp_path, steps=1, **parts() | other)
    assert steps(train(Pile(), resume=tmp_path, steps=1, **parts())) == [1, 2]
    agent = plyzero.load_agent(tmp_path, Pile(), network=Net())
    assert agent.config.selection() == plyzero.Puct(2.0)


@pytest.mark.parametrize(
    ("make", "one", "other"),
    [
        (int, 1, 2),
        (np.array, [1, 2], [1, 3]),
        (lambda n: {"rules": {n, "x"}}, "a", "b"),
        (lambda n: lambda state: state + n, 1, 2),
        (plyzero.Puct, 1.0, 2.0),
    ],
)
def test_a_game_of_ones_own_is_known_by_its_attributes(make, one, other):
    def known(value):
        env = Pile()
        env._handicap = make(value)
        return json.loads(json.dumps(fingerprints.of_game(env)))

    assert known(one) == known(one)
    assert "game._handicap" in fingerprints.difference(known(one), known(other))


def stored(env, folder, released=False):
    """The folder of a run from a game object, but for what training would write."""
    folder.mkdir(exist_ok=True)
    run, config = RunFolder(folder), CONFIG.table()
    fields = {"family": env.family, "family_version": env.version, "seed": 0, "plugins": []}
    fields |= launch.keep_game_object(env, run) | {"config": config}
    run.write_manifest(fields | ({"game": None} if released else {"fingerprint": {}}))
    return run


def resumed_game(run, game=None):
    return Resumption(run, game, None, Parts()).trainer.env


def test_a_run_from_an_object_stores_the_cards_that_it_played(tmp_path):
    text = SHIPPED_CARDS.read_text(encoding="utf-8")
    mine = text.replace("\npoints = 3", "\npoints = 4", 1)
    (file := tmp_path / "mine.toml").write_text(mine, encoding="utf-8")
    env, shipped = Yuxi("3x3", cards=file, die="second"), Yuxi("3x3", die="second")
    run = stored(env, tmp_path / "a")
    assert (run.path / "game/cards.toml").read_bytes() == file.read_bytes()
    assert resumed_game(run).cards == resumed_game(run, env).cards != shipped.cards
    with pytest.raises(InputError, match=r"started with other game\.cards"):
        resumed_game(run, shipped)
    with pytest.raises(InputError, match=r"game\.rules\.die 'second', not 'first'"):
        resumed_game(run, Yuxi("3x3", cards=file))

    file.write_text(text, encoding="utf-8")  # The object still plays what it read.
    assert resumed_game(stored(env, tmp_path / "b")).cards == env.cards
    fewer = env.with_decks(env.decks[:2])
    assert resumed_game(stored(fewer, tmp_path / "c")).decks == fewer.decks


def test_a_released_run_from_an_object_goes_on_with_the_cards_of_its_day(tmp_path):
    first = Yuxi("3x3", cards="edition-1")
    run = stored(first, tmp_path, released=True)
    assert resumed_game(run, Yuxi("3x3")).cards == first.cards != Yuxi("3x3").cards


def test_objects_of_the_other_games_are_stored_as_if_they_were_named(tmp_path):
    (file := tmp_path / "duel.tbsmap").write_text(boards.DUEL)
    games = [envs_jax.make("tactics", map=file), envs_jax.make("tactics-8x8", split="test")]
    games += [Xiangqi(repetition=False), envs_jax.make("pgx:tic_tac_toe")]
    file.unlink()
    for number, env in enumerate(games):
        again = resumed_game(stored(env, tmp_path / f"{number}"))
        assert fingerprints.of_game(again) == fingerprints.of_game(env)
    with pytest.raises(InputError, match=r"game\.repetition False, not True"):
        resumed_game(RunFolder(tmp_path / "2"), Xiangqi())

    class Handicapped(Xiangqi):
        pass

    assert stored(Handicapped(), tmp_path / "own").manifest()["game"] is None


def test_rules_that_were_edited_since_are_refused(run, monkeypatch):
    step = Pile.step

    def misere(self, *arguments):
        after = step(self, *arguments)
        return after.replace(rewards=-after.rewards)

    monkeypatch.setattr(Pile, "step", misere)
    monkeypatch.setattr(Pile, "compile_key", lambda self: "edited")
    with pytest.raises(InputError, match="started with another set of rules"):
        Resumption(run, GAME, None, Parts())


def test_more_games_get_a_replay_of_as_many_steps(run):
    def replay(changes):
        return Resumption(run, GAME, changes, Parts()).trainer.config.learner.replay

    assert replay({"selfplay.games": 16}) == 2 * TINY["learner"]["replay"]
    assert replay({"selfplay.games": 16, "learner.replay": 64}) == 64


def test_a_match_by_name_refuses_a_run_whose_game_object_was_different(run):
    heavy = Pile()
    heavy.uct_exploration = 2.0
    run.write_manifest(run.manifest() | {"game": None, "fingerprint": fingerprints.of_game(heavy)})
    with pytest.raises(InputError, match=r"trained with game\.uct_exploration 2, not 1"):
        rules_for(GAME, {}, [run.path])
    assert rules_for(heavy, {}, [run.path]).env is heavy
