from pathlib import Path

import pytest

from envs_jax import backend as tuning

ROOT = Path(__file__).parents[2]


def test_rules_networks_search_and_algorithms_never_ask_which_backend_they_are_on():
    layers = "networks", "search", "agents", "algorithms", "arena"
    folders = ROOT / "envs_jax", *(ROOT / "src/plyzero" / layer for layer in layers)
    files = (file for folder in folders for file in folder.rglob("*.py"))
    asking = [file for file in files if "default_backend" in file.read_text("utf-8")]
    assert asking == [ROOT / "envs_jax/backend.py"]


@pytest.mark.parametrize(
    ("platform", "sizes"), [("cpu", [8, 64, 50, 67, 64]), ("gpu", [8, 64, 100, 67, 1024])]
)
def test_only_a_cpu_cuts_a_batch_into_equal_blocks(monkeypatch, platform, sizes):
    monkeypatch.setattr("jax.default_backend", lambda: platform)
    assert [tuning.block_size(batch, 64) for batch in (8, 64, 100, 67, 1024)] == sizes
