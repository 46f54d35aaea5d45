import os

import jax
import pytest

from plyzero import runtime


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A folder that stands in for the device files, on a machine where JAX chose the CPU."""
    monkeypatch.setattr(runtime.machine, "_DEVICE_FILES", tmp_path)
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return tmp_path


def test_a_gpu_that_goes_unused_is_named_unless_the_user_hid_it(machine, monkeypatch):
    (machine / "nvidiactl").touch()
    assert runtime.unused_gpu() is None
    (machine / "nvidia0").touch()
    assert "[cuda]" in runtime.unused_gpu()
    assert runtime.device_summary().startswith("the CPU")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert runtime.unused_gpu() is None


def test_a_gpu_in_use_gets_no_warning(machine, monkeypatch):
    (machine / "nvidia0").touch()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert runtime.unused_gpu() is None


@pytest.mark.parametrize(("given", "expected"), [(None, "false"), ("true", "true")])
def test_a_process_leaves_room_on_the_gpu_unless_told_otherwise(monkeypatch, given, expected):
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    monkeypatch.setenv(name, given) if given else monkeypatch.delenv(name, raising=False)
    runtime.prepare()
    assert os.environ[name] == expected


def test_a_flag_that_xla_does_not_know_is_left_out_and_tried_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    flags = {"xla_backend_optimization_level": "0", "xla_of_another_release": "1"}
    monkeypatch.setattr(runtime.setup, "CPU_FLAGS", flags)
    monkeypatch.setenv("XLA_FLAGS", "")
    runtime.prepare()
    assert os.environ["XLA_FLAGS"] == "--xla_backend_optimization_level=0"
    monkeypatch.setattr(runtime.setup.subprocess, "run", None)
    runtime.prepare()
    assert os.environ["XLA_FLAGS"] == "--xla_backend_optimization_level=0"
