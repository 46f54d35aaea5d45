import jax
import numpy as np
import pytest

from envs_jax.tactics import generator, maps, units
from experiments.kimura import PAPER, branching, problems, report
from experiments.kimura.best import run
from experiments.kimura.best.starts import VariedTactics
from plyzero.training.trainer import Trainer


@pytest.mark.slow
def test_varied_starts_are_maps_that_a_file_could_hold():
    env = VariedTactics(60, (0.2, 0.2, 0.6))
    start = jax.jit(env.init)
    states = [jax.device_get(start(jax.random.key(seed))) for seed in range(60)]
    for state in states:
        board = maps.parse_map(env.dump(state))
        assert not state.terminated and len(board.units) == np.count_nonzero(state.armies.hp)
        for unit in board.units:
            assert units.ENTRY_COST[units.GAIT[unit.kind], board.terrain[unit.y][unit.x]]
    assert {1, 9, 16} <= {int(state.turn_limit) for state in states}
    assert {int(generator.family(t)) for t in env.tables[0][:12]} <= {*generator.FAMILIES["train"]}


def test_there_are_eleven_real_maps_and_32_problems_that_count(reference):
    folder = reference / "tactics/maps"
    assert len(run.real_maps(folder)) == 11
    assert len({f.stem for f in folder.glob("benchmark/*")} - set(problems.APART)) == 32


@pytest.mark.exhaustive
def test_the_full_size_lowers_for_cuda(backend):
    backend("gpu")
    env, size = VariedTactics(4, (1, 1, 1)), run.SIZES["full"]
    trainer = Trainer(env, PAPER.pinned(run.STAGES["varied"].options, size.options))
    for step in trainer.self_play, trainer.learn:
        text = jax.export.export(step, platforms=["cuda"])(env, trainer.template).mlir_module()
        assert "convolution" in text


@pytest.mark.exhaustive
def test_the_smoke_size_runs_and_can_be_reported(tmp_path):
    for folder in run.REAL_FOLDERS:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.tbsmap").write_text(
            next(problems.SHIPPED_PROBLEMS.glob("tag*")).read_text()
        )
    run.main("smoke", tmp_path, tmp_path)
    problems.main("smoke", None, tmp_path)
    branching.main("smoke", tmp_path)
    results = PAPER.read() | PAPER.read(tmp_path)
    assert [results["best"][name]["games"] for name in ("tactics-8x8", "real, a")] == [4, 2]
    assert "plyzero" in report.problems(results, "shipped")
    assert "It needs the original maps" in report.verdicts(results)
