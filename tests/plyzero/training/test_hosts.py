"""One run over several devices and processes, and what a death leaves of it."""

import contextlib
import json
import signal
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

import plyzero
from envs_jax import InputError
from plyzero.store.runs import RunFolder
from plyzero.training import hosts
from tests.processes import PLYZERO, finish, free_port, running, wait_for
from tests.toy import TINY

GAME = "tests.toy:Pile"
MESH = [sys.executable, "-m", "tests.plyzero.training.on_a_mesh"]
SETTINGS = [f"--set={g}.{k}={v}" for g, table in TINY.items() for k, v in table.items()]
SETTINGS += ["--set=evaluation.games=0"]


@contextlib.contextmanager
def pair(*arguments, devices=1, apart=((), ())):
    """Two processes of one `plyzero train`."""
    shared = [*PLYZERO, "train", GAME, *arguments, f"--coordinator=127.0.0.1:{free_port()}"]
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(
                running(
                    *shared,
                    *apart[n],
                    "--processes=2",
                    f"--process={n}",
                    JAX_NUM_CPU_DEVICES=f"{devices}",
                )
            )
            for n in (0, 1)
        ]


def steps(run):
    return [entry["step"] for entry in plyzero.Run(run).metrics()]


def test_four_devices_learn_as_one_and_play_apart():
    with running(*MESH, JAX_NUM_CPU_DEVICES="4") as process:
        assert "all held" in finish(process)


@pytest.mark.slow
def test_so_do_two_processes_with_two_devices_each():
    command = [*MESH, f"127.0.0.1:{free_port()}", 2]
    with (
        running(*command, 0, JAX_NUM_CPU_DEVICES="2") as first,
        running(*command, 1, JAX_NUM_CPU_DEVICES="2") as second,
    ):
        assert "all held" in finish(first) and "all held" in finish(second)


@pytest.mark.slow
def test_a_run_moves_between_processes_and_devices_with_its_replay_whole(tmp_path):
    def train(*arguments, devices):
        with running(*PLYZERO, "train", GAME, *arguments, JAX_NUM_CPU_DEVICES=f"{devices}") as one:
            finish(one)

    moved, straight = tmp_path / "moved", tmp_path / "straight"
    train(*SETTINGS, "--steps=6", "--out", straight, devices=2)
    train(*SETTINGS, "--steps=2", "--out", moved, devices=2)
    with pair("--resume", moved, "--steps=2") as processes:
        list(map(finish, processes))
    parts = sorted(moved.glob("checkpoint-parts/*"))
    assert [load_file(part)["games/stones"].shape for part in parts] == [(4,), (4,)]
    assert not any(
        name.startswith("replay") for name in load_file(moved / "checkpoint.safetensors")
    )
    train("--resume", moved, "--steps=2", devices=2)
    found, expected = (load_file(run / "checkpoint.safetensors") for run in (moved, straight))
    assert found.keys() == expected.keys() and not list(moved.glob("checkpoint-parts/*"))
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-5, err_msg=name)
    train("--resume", moved, "--steps=1", devices=4)
    assert steps(moved) == list(range(1, 8))


@pytest.mark.slow
def test_a_killed_process_loses_only_the_steps_since_its_checkpoint(tmp_path):
    run = RunFolder(tmp_path / "run")
    options = *SETTINGS, "--set=checkpoint_seconds=0.5", "--minutes=10", "--out", run
    with running(*PLYZERO, "train", GAME, *options) as process:
        saved = wait_for(lambda: run.checkpoint_file.exists() and run.checkpoint_step())
        process.kill()
        finish(process, -signal.SIGKILL)
    kept = run.checkpoint_step()
    assert saved <= kept <= steps(run.path)[-1]
    plyzero.train(GAME, resume=run, steps=2, progress=False)
    assert steps(run.path) == list(range(1, kept + 3))


@pytest.mark.slow
@pytest.mark.parametrize("victim", [0, 1])
def test_when_one_process_dies_the_other_says_so_and_the_run_resumes(tmp_path, victim):
    run = RunFolder(tmp_path / "run")
    with pair(*SETTINGS, "--set=checkpoint_seconds=0.5", "--minutes=10", "--out", run) as both:
        saved = wait_for(lambda: run.checkpoint_file.exists() and run.checkpoint_step())
        both[victim].kill()
        said = finish(both[1 - victim], 1)
    assert f"lost another process of this run; start them all again with --resume {run}" in said
    assert "Traceback" not in said
    kept = run.checkpoint_step()
    with pair("--resume", run, "--steps=2") as both:
        list(map(finish, both))
    assert kept >= saved and steps(run.path) == list(range(1, kept + 3))
    assert json.loads((run.path / "run.json").read_text())["hardware"]["devices"] == "2 x cpu"


@pytest.mark.slow
def test_a_signal_to_one_process_saves_and_stops_both(tmp_path):
    with pair(*SETTINGS, "--minutes=10", "--out", tmp_path) as both:
        wait_for(lambda: steps(tmp_path))
        both[1].terminate()
        assert all("stopped and saved" in finish(process, 143) for process in both)
    assert RunFolder(tmp_path).checkpoint_step() == steps(tmp_path)[-1]


@pytest.mark.slow
def test_processes_with_different_options_do_not_start(tmp_path):
    apart = [], ["--set=learner.learning_rate=0.5"]
    with pair(*SETTINGS, "--steps=1", "--out", tmp_path / "run", apart=apart) as both:
        assert all("differ in their options" in finish(process, 2) for process in both)
    assert not (tmp_path / "run").exists()


def test_a_mistake_is_not_taken_for_a_lost_process():
    with pytest.raises(InputError, match="igloo"), hosts.together("igloo"):
        raise InputError("igloo: damaged")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("localhost", 2, 0), "should be HOST:PORT or auto"),
        (("127.0.0.1:99999", 2, 0), "should be HOST:PORT or auto"),
        (("127.0.0.1:1234",), "give the number of processes"),
        (("127.0.0.1:1234", 2, 2), "process"),
        (("auto", 2, 0), "leave them out"),
    ],
)
def test_a_wrong_address_or_number_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        plyzero.connect(*arguments)
