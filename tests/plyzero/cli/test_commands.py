import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
from safetensors.numpy import load_file

import plyzero
from plyzero.cli import main
from tests.conftest import ROOT
from tests.toy import TINY

GAME = f"{ROOT / 'tests/toy.py'}:Pile"
SETTINGS = [f"--set={table}.{k}={v}" for table, pairs in TINY.items() for k, v in pairs.items()]
PLYZERO = [sys.executable, "-m", "plyzero"]


def test_match_prints_only_json(capsys):
    assert main(["match", "tactics-6x6", "greedy", "random", "--games", "10", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["wins"] + result["draws"] + result["losses"] == 10
    assert result["score_low"] < result["score"] <= result["score_high"] and result["elo"] > 0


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


@pytest.mark.parametrize(
    "number", [signal.SIGKILL, signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)]
)
def test_a_stopped_process_resumes_to_the_same_weights(tmp_path, number):
    run = plyzero.Run(tmp_path / "run")
    # Saving at every step makes it likely that a kill lands inside a save.
    period = f"--set=checkpoint_seconds={0 if number == signal.SIGKILL else 1000}"
    command = [*PLYZERO, "train", GAME, *SETTINGS, period, "--out", str(run)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while len(run.metrics()) < 4:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        process.send_signal(number)
        error = process.communicate()[1]
    saved = int(load_file(run.path / "checkpoint.safetensors")["step"])
    if number == signal.SIGKILL:
        assert saved >= len(run.metrics()) - 1
    else:
        assert saved == len(run.metrics())
        assert (
            process.returncode == 128 + number and "--resume" in error and "Traceback" not in error
        )

    assert main(["train", GAME, "--resume", str(run), "--steps", "2"]) == 0
    assert [entry["step"] for entry in run.metrics()] == list(range(1, saved + 3))
    assert main(["train", GAME, *SETTINGS, f"--steps={saved + 2}", f"--out={tmp_path / 'b'}"]) == 0
    resumed, straight = (
        load_file(path / "agent.safetensors") for path in (run.path, tmp_path / "b")
    )
    assert all(resumed[name].tobytes() == straight[name].tobytes() for name in straight)


def test_a_file_outside_the_checkout_brings_its_own_parts(tmp_path):
    shutil.copy(ROOT / "experiments/own_parts.py", tmp_path / "mine.py")

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    trained = run(sys.executable, "mine.py", "run", "--game", GAME, "--steps", "2", "--games", "4")
    assert trained.returncode == 0, trained.stderr
    log = plyzero.Run(tmp_path / "run").metrics()
    assert [entry["step"] for entry in log] == [1, 2, 3, 4]
    assert log[-1]["loss_mobility"] < log[0]["loss_mobility"]
    assert "step 4" in trained.stdout and "wins" in trained.stdout

    assert "your own network, MobilityNet" in run(*PLYZERO, "match", GAME, "run", "random").stderr
    named = run(
        *PLYZERO, "match", GAME, "run:network=mine.py:MobilityNet,sims=4", "random", "--json"
    )
    assert json.loads(named.stdout)["games"] == 100
    with pytest.raises(ValueError, match=r"network and optimizer and selection and losses\['mob"):
        plyzero.train(GAME, resume=tmp_path / "run")
