import inspect
import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
from safetensors.numpy import load_file

import plyzero
from envs_jax.registry import import_named
from plyzero import kits
from plyzero.cli import main
from plyzero.cli.arguments import spelled_out
from plyzero.store.runs import RunFolder
from tests.conftest import ROOT
from tests.plyzero.training.quick import GAME, shorten, steps
from tests.toy import TINY

SETTINGS = [f"--set={table}.{k}={v}" for table, pairs in TINY.items() for k, v in pairs.items()]
SETTINGS += ["--set=evaluation.games=0"]
PLYZERO = [sys.executable, "-m", "plyzero"]


def test_match_prints_only_json(capsys):
    assert main(["match", GAME, "greedy", "random", "--games", "40", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["wins"] + result["draws"] + result["losses"] == 40
    assert result["score_low"] < result["score"] <= result["score_high"] and result["elo"] > 0


@pytest.mark.parametrize(
    "command",
    [
        "train",
        "exploit",
        "match",
        "compare",
        "sweep",
        "play",
        "bench",
        "tactics",
        "xiangqi",
        "yuxi",
    ],
)
def test_every_option_of_a_command_has_its_help(command):
    commands = import_named(kits.find(command).commands or f"plyzero.cli.{command}:command")
    for function in commands.values() if isinstance(commands, dict) else [commands]:
        whole = spelled_out(function)
        assert all(f"  {name}: " in whole.__doc__ for name in inspect.signature(whole).parameters)


def test_a_command_has_the_defaults_and_the_help_of_its_function(capsys, monkeypatch):
    def play(*agents, game, env, maps, port: int = 5, host: str = "here", progress: bool = False):
        """Plays.

        Args:
          port: Which door.
        """
        print(agents, maps, port, host)

    monkeypatch.setattr(plyzero, "play", play)
    assert main(["play", "a", "b", "--host", "there"]) == 0
    assert capsys.readouterr().out == "('a', 'b') () 5 there\n"
    with pytest.raises(SystemExit):
        main(["play", "--help"])
    shown = capsys.readouterr().out
    assert "Which door" in shown and "--maps" not in shown and "--progress" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trian", "did you mean 'train'"),
        ("train", "name a game"),
        ("train tactics", "needs the option 'map'"),
        ("train tactics --map absent.tbsmap", "absent.tbsmap: No such file"),
        ("train tactics-6x6 --steps 0", "steps must be at least 1"),
        ("train tactics-6x6 --minutes -1", "minutes must be above 0"),
        ("train tactics-6x6 --steps 1 --minutes 1", "not both"),
        ("train tactics-6x6 --config absent.toml", "absent.toml: No such file"),
        ("train tactics-6x6 --set search.sims=0", "at least 1"),
        ("train tactics-6x6 --set evaluation.opponents=gredy", "did you mean 'greedy'"),
        ("train tactics-6x6 --set learner.reuse=1e12", "updates a step"),
        ("train tactics-6x6 --set search.exploration=2", "exploration"),
        ("train --resume .", "not a run folder"),
        ("match tactics-6x6 . random", "not a run folder"),
        ("match tactics-6x6 random random --games 0", "games must be from 1"),
        ("match tactics-6x6 random random --env split", "should be KEY=VALUE"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(
    capsys, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split()) == 2
    out, error = capsys.readouterr()
    assert out == "" and error.count("\n") == 1 and message in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_step_and_says_how_to_go_on(tmp_path, monkeypatch, capsys, number):
    shorten(monkeypatch)
    monkeypatch.setattr(RunFolder, "log", lambda run, entry: signal.raise_signal(number))
    assert main(["train", GAME, *SETTINGS, "--out", str(tmp_path)]) == 128 + number
    assert f"saved at step 1; go on with --resume {tmp_path}" in capsys.readouterr().err
    assert RunFolder(tmp_path).checkpoint_step() == 1


@pytest.mark.slow
def test_a_killed_process_resumes_to_the_same_weights(tmp_path, monkeypatch):
    shorten(monkeypatch)
    run = plyzero.Run(tmp_path / "run")
    # Saving at every step makes it likely that a kill lands inside a save.
    command = [*PLYZERO, "train", GAME, *SETTINGS, "--set=checkpoint_seconds=0", "--out", str(run)]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        while len(run.metrics()) < 4:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        process.kill()
    saved = int(load_file(run.path / "checkpoint.safetensors")["step"])
    assert saved >= len(run.metrics()) - 1

    assert main(["train", GAME, "--resume", str(run), "--steps", "2"]) == 0
    assert steps(run) == list(range(1, saved + 3))
    assert main(["train", GAME, *SETTINGS, f"--steps={saved + 2}", f"--out={tmp_path / 'b'}"]) == 0
    resumed, straight = (
        load_file(path / "agent.safetensors") for path in (run.path, tmp_path / "b")
    )
    assert all(resumed[name].tobytes() == straight[name].tobytes() for name in straight)


@pytest.mark.slow
def test_a_file_outside_the_checkout_brings_its_own_parts(tmp_path, monkeypatch, capsys):
    shorten(monkeypatch)
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "experiments/own_parts.py", "mine.py")
    import_named("mine.py:main")(tmp_path / "run", GAME, steps=1, games=4)
    log, printed = plyzero.Run(tmp_path / "run").metrics(), capsys.readouterr().out
    assert [entry["step"] for entry in log] == [1, 2]
    assert log[-1]["loss_mobility"] < log[0]["loss_mobility"]
    assert "step 2" in printed and "wins" in printed

    assert main(["match", GAME, "run", "random"]) == 2
    assert "your own network, MobilityNet" in capsys.readouterr().err
    assert main(["match", GAME, "run:network=mine.py:MobilityNet,sims=0", "random", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["games"] == 100
    with pytest.raises(
        ValueError, match=r"MobilityNet and optimizer and selection Curious and losses"
    ):
        plyzero.train(GAME, resume=tmp_path / "run")
