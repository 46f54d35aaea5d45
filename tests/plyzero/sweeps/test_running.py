import os
import signal
import subprocess

import pytest

import plyzero
from envs_jax import InputError
from plyzero.cli import main
from plyzero.store.runs import RunFolder
from plyzero.sweeps import worker, workers
from plyzero.sweeps.trials import TrialFolder
from tests.conftest import ROOT
from tests.plyzero.sweeps.plans import PLAN, STEP, rows, write
from tests.processes import PLYZERO, finish, running, wait_for
from tests.toy import TINY

HUGE = """    def auxiliary_targets(self, state):
        return jnp.zeros((2, 100_000))

"""


def saved_step(run):
    return run.checkpoint_file.exists() and run.checkpoint_step()


def worker_of(trial):
    found = subprocess.run(["pgrep", "-f", f"worker local {trial}"], capture_output=True, text=True)
    return int(found.stdout or 0)


@pytest.mark.slow
def test_failures_are_recorded_and_the_winner_is_measured_again_and_trains(here, tmp_path):
    choices = [{"learning_rate": 0.01}, {"learning_rate": 1e30}, {"batch": 2**20}]
    final = {"settings": 1, "seeds": 2, "test_games": 4}
    file = write(tmp_path, seeds=2, space={"learner": choices}, final=final)
    result = plyzero.sweep(file, out=tmp_path / "out", workers=2, progress=False)
    good, diverged, costly = rows(result.path / "trials.csv")
    assert (good["state"], good["seeds"], good["work"]) == ("complete", "2", f"{4 * STEP}")
    assert diverged["state"] == "failed" and diverged["cause"].startswith("diverged: seed-0: ")
    assert costly["state"] == "failed" and "checks do not fit" in costly["cause"]
    assert {row["trial"] for row in result.finalists} == {0, "base"}
    assert all(0 <= row["test_score"] <= 1 for row in result.finalists)
    searched, fresh = (
        {p.name for p in result.path.glob(f"{r}/000/seed-*")} for r in ("trials", "final")
    )
    assert len(searched) == len(fresh) == 2 and not searched & fresh
    for picture in "curves.png", "importance.png":
        assert (result.path / picture).read_bytes().startswith(b"\x89PNG")
    best = result.path / "best.toml"
    run = plyzero.train(PLAN["game"], config=best, steps=1, out=tmp_path / "run", progress=False)
    assert RunFolder(run).manifest()["config"]["learner"]["learning_rate"] == (
        0.01 if result.finalists[0]["trial"] == 0 else 0.003
    )
    with pytest.raises(InputError, match="holds a sweep whose work differs"):
        plyzero.sweep(write(tmp_path, seeds=2, work=9999), out=result.path)


@pytest.mark.slow
def test_a_killed_worker_and_a_killed_sweep_go_on_and_repeat_nothing(tmp_path, request):
    config = TINY | {"checkpoint_seconds": 0.2}
    file, out = write(tmp_path, config=config, work=400 * STEP), tmp_path / "out"
    command = *PLYZERO, "sweep", file, "--out", out, "--workers=1"
    first, second = (RunFolder(out / "trials" / name / "seed-0") for name in ("000", "001"))
    with running(*command) as sweep:
        wait_for(lambda: saved_step(first))
        os.kill(worker_of(first.path.parent), signal.SIGKILL)
        early = first.metrics()[0]
        wait_for(lambda: saved_step(second))
        sweep.kill()
        assert "trial 0: its worker was killed" in finish(sweep, -signal.SIGKILL)
    wait_for(lambda: not worker_of(second.path.parent))
    assert 0 < saved_step(second) < 400
    finished, begun = TrialFolder(first.path.parent).last_change(), second.metrics()[0]
    request.getfixturevalue("here")
    assert "2 trials: 2 complete" in str(plyzero.sweep(file, out=out, workers=1, progress=False))
    assert TrialFolder(first.path.parent).last_change() == finished
    for run, entry in (first, early), (second, begun):
        assert run.metrics()[0] == entry  # Its timings would differ if it had been done again.
        assert [entry["step"] for entry in run.metrics()] == list(range(1, 401))
    assert [row["learner.learning_rate"] for row in rows(out / "trials.csv")] == ["0.001", "0.01"]


@pytest.mark.slow
def test_a_game_beside_the_file_is_checked_and_lack_of_memory_is_a_cause(here, tmp_path, capsys):
    source = (ROOT / "tests/toy.py").read_text()
    (tmp_path / "bad.py").write_text(source.replace("jnp.maximum(state.stones, 1)", "state.stones"))
    with pytest.raises(InputError, match=r"sweep\.toml: .*mask"):
        plyzero.sweep(write(tmp_path, game="bad.py:Pile"), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()

    # No machine can address a replay of this many positions of this size.
    huge = source.replace("    def compile_key", HUGE + "    def compile_key")
    (tmp_path / "pile.py").write_text(huge)
    file = write(tmp_path, game="pile.py:Pile", space={"learner.replay": [2**30]})
    assert main(["sweep", str(file), "--out", str(tmp_path / "out")]) == 1
    assert "no setting finished; the first cause: out of memory" in "".join(capsys.readouterr())
    (tmp_path / "pile.py").write_text(source)
    with pytest.raises(InputError, match="the file of its game has changed"):
        plyzero.sweep(file, out=tmp_path / "out")


@pytest.mark.slow
def test_a_sweep_that_was_moved_writes_nothing_in_its_old_place(here, tmp_path, monkeypatch):
    def move(trial):
        (tmp_path / "out").rename(tmp_path / "moved")
        (tmp_path / "out").mkdir()

    monkeypatch.setattr(worker, "run_trial", move)
    with pytest.raises(FileNotFoundError, match=r"go on with --out .*moved"):
        plyzero.sweep(write(tmp_path), out=tmp_path / "out", workers=1, progress=False)
    assert not list((tmp_path / "out").iterdir())


def test_an_ending_is_told_on_a_system_without_sigkill(monkeypatch):
    monkeypatch.delattr(signal, "SIGKILL")
    assert workers._ending(1) == "left with status 1"
