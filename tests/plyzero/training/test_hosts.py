"""One run over several devices and processes, and what a death leaves of it."""

import contextlib
import json
import signal
import socket
import sys
from unittest import mock

import jax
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
def pair(*arguments, apart=((), ()), homes=None):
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
                    **({"XDG_CACHE_HOME": str(homes[n])} if homes else {}),
                )
            )
            for n in (0, 1)
        ]


def on_two_devices(*commands):
    """Runs each `plyzero train` in turn, in one process."""
    lists = [["train", GAME, *map(str, command)] for command in commands]
    script = f"import sys, plyzero.cli; sys.exit(max(map(plyzero.cli.main, {lists})))"
    with running(sys.executable, "-c", script, JAX_NUM_CPU_DEVICES="2") as process:
        finish(process)


def steps(run):
    return [entry["step"] for entry in plyzero.Run(run).metrics()]


def test_four_devices_learn_as_one_and_play_apart():
    with running(*MESH, JAX_NUM_CPU_DEVICES="4") as process:
        assert "all held" in finish(process)


@pytest.mark.exhaustive
def test_so_do_two_processes_with_two_devices_each():
    command = [*MESH, f"127.0.0.1:{free_port()}", 2]
    with (
        running(*command, 0, JAX_NUM_CPU_DEVICES="2") as first,
        running(*command, 1, JAX_NUM_CPU_DEVICES="2") as second,
    ):
        assert "all held" in finish(first) and "all held" in finish(second)


@pytest.mark.slow
def test_a_run_moves_between_processes_and_devices_with_its_replay_whole(tmp_path):
    moved, straight = tmp_path / "moved", tmp_path / "straight"
    on_two_devices(
        (*SETTINGS, "--steps=6", "--out", straight), (*SETTINGS, "--steps=2", "--out", moved)
    )
    with pair("--resume", moved, "--steps=2") as processes:
        list(map(finish, processes))
    parts = sorted(moved.glob("checkpoint-parts/*"))
    assert [load_file(part)["games/stones"].shape for part in parts] == [(4,), (4,)]
    assert not any(
        name.startswith("replay") for name in load_file(moved / "checkpoint.safetensors")
    )
    on_two_devices(("--resume", moved, "--steps=2"))
    found, expected = (load_file(run / "checkpoint.safetensors") for run in (moved, straight))
    assert found.keys() == expected.keys() and not list(moved.glob("checkpoint-parts/*"))
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-5, err_msg=name)
    plyzero.train(GAME, resume=moved, steps=1, progress=False)
    assert steps(moved) == list(range(1, 8))


@pytest.mark.exhaustive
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
@pytest.mark.parametrize("victim", [pytest.param(0, marks=pytest.mark.exhaustive), 1])
def test_a_death_is_told_the_run_resumes_and_a_signal_to_one_saves_both(tmp_path, victim):
    run = RunFolder(tmp_path / "run")
    with pair(*SETTINGS, "--set=checkpoint_seconds=0.1", "--minutes=10", "--out", run) as both:
        saved = wait_for(lambda: run.checkpoint_file.exists() and run.checkpoint_step())
        both[victim].kill()
        said = finish(both[1 - victim], 1)
    assert f"lost another process of this run; start them all again with --resume {run}" in said
    assert "Traceback" not in said
    kept = run.checkpoint_step()
    assert kept >= saved
    with pair("--resume", run, "--minutes=10") as both:
        wait_for(lambda: run.checkpoint_step() > kept)
        both[victim].terminate()
        assert all("stopped and saved" in finish(process, 143) for process in both)
    assert steps(run.path) == list(range(1, run.checkpoint_step() + 1))
    assert json.loads((run.path / "run.json").read_text())["hardware"]["devices"] == "2 x cpu"


@pytest.mark.slow
def test_processes_with_different_options_do_not_start(tmp_path):
    apart = [], ["--set=learner.learning_rate=0.5"]
    homes = tmp_path / "0", tmp_path / "1"
    with pair(*SETTINGS, "--steps=1", "--out", tmp_path / "run", apart=apart, homes=homes) as both:
        assert all("differ in their options" in finish(process, 2) for process in both)
    # Nor did they use a compilation cache that only one of them can see.
    assert not list(tmp_path.glob("*/plyzero/jax/*"))


@pytest.fixture
def own_settings():
    """Puts back what `connect` changes."""
    names = "enable_compilation_cache", "compilation_cache_dir", "enable_preemption_service"
    before = {f"jax_{name}": jax.config.values[f"jax_{name}"] for name in names}
    yield
    for name, value in before.items():
        jax.config.update(name, value)


def test_a_shared_compilation_cache_stays_on(own_settings, tmp_path):
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    hosts._cache_only_if_shared()
    assert jax.config.values["jax_enable_compilation_cache"] and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_sigterm_ends_a_process_that_has_connected_and_not_yet_begun():
    script = (
        "import signal, plyzero.training\n"
        f"plyzero.training.connect('127.0.0.1:{free_port()}', 1, 0)\n"
        "signal.raise_signal(signal.SIGTERM)"
    )
    with running(sys.executable, "-c", script) as process:
        finish(process, -signal.SIGTERM)


@pytest.mark.parametrize(
    ("host", "resolved", "listens"),
    [
        ("host0", "127.0.1.1", "[::]"),
        ("host0", "10.0.0.5", "host0"),
        ("localhost", "127.0.0.1", "localhost"),
        ("127.0.0.1", None, "127.0.0.1"),
        ("[::1]", None, "[::1]"),
    ],
)
def test_the_coordinator_listens_where_others_look(
    own_settings, monkeypatch, host, resolved, listens
):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", (resolved, 0))])
    monkeypatch.setattr(jax.distributed, "initialize", initialize := mock.Mock())
    plyzero.connect(f"{host}:7000", 2, 0)
    assert initialize.call_args.kwargs["coordinator_bind_address"] == f"{listens}:7000"


def test_a_coordinator_that_does_not_know_its_name_says_so(own_settings, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", mock.Mock(side_effect=socket.gaierror))
    monkeypatch.setattr(jax.distributed, "initialize", mock.Mock())
    with pytest.raises(InputError, match="'hots0' is not known here"):
        plyzero.connect("hots0:7000", 2, 0)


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
