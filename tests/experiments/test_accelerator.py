import json

import jax
import numpy as np
import pytest

from envs_jax import InputError
from experiments.accelerator import kernels, rules, run

HLO = """HloModule m

FileNames
1 "/any/mctx/_src/search.py"

FileLocations
1 {file_name_id=1 function_name_id=1 line=183 end_line=183 column=1 end_column=9}

StackFrames
1 {file_location_id=1 parent_frame_id=1}

%test (p: (s32[])) -> pred[] {
  %p = (s32[]) parameter(0)
  ROOT %less = pred[] fusion(%p), kind=kLoop, calls=%less
}

%descend (p: (s32[])) -> (s32[]) {
  %pick = s32[8]{0} fusion(%p), kind=kLoop, calls=%pick
  ROOT %t = (s32[]) tuple(%pick)
}

%simulate (p: (s32[])) -> (s32[]) {
  %w = (s32[]) while(%p), condition=%test, body=%descend, metadata={stack_frame_id=1}
  %c = (bf16[8]{0}, u8[0]{0}) custom-call(%w), metadata={op_name="conv_general_dilated"}
  ROOT %b = bf16[8]{0} bitcast(%c)
}

%decide (p: (s32[])) -> (s32[]) {
  %root = bf16[8]{0} custom-call(%p), metadata={op_name="conv_general_dilated"}
  %w = (s32[]) while(%p), condition=%test, body=%simulate, config={"known_trip_count":{"n":"16"}}
}

ENTRY %main (p: s32[]) -> s32[] {
  %w = (s32[]) while(%p), condition=%test, body=%decide, config={"known_trip_count":{"n":"2"}}
}
"""


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_kernels_and_waits_are_counted_through_the_loops():
    program = kernels.Program(HLO)
    assert program.simulation() == kernels.Work(3, {"mctx/search.py:183": 1})
    assert program.whole() == kernels.Work(2 * (1 + 16 * 3), {"mctx/search.py:183": 32})


def test_only_floats_may_differ_and_only_by_rounding():
    expected = {"board": np.array([10**6]), "plane": np.array([0.5]), "lead": np.array([0.5])}
    found = {
        "board": expected["board"] + 1,
        "plane": np.array([0.5000001]),
        "lead": np.array([0.501]),
    }
    assert list(rules.differences(found, expected)) == ["board", "lead"]


def test_a_difference_fails_the_script_and_is_not_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr(rules, "differences", lambda *_: ["mask"])
    with pytest.raises(SystemExit, match="failed: rules for"):
        run.main("smoke", ("rules",), ("tests.toy:Pile",), tmp_path)
    assert not list(tmp_path.iterdir())


def test_no_figure_of_a_cpu_passes_for_an_accelerators(tmp_path, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    with pytest.raises(InputError, match="no accelerator"):
        run.main(out=tmp_path)


@pytest.mark.slow
def test_a_sample_of_the_parts_runs_on_a_toy_game(tmp_path):
    run.main("smoke", ("rules", "steps", "train"), ("tests.toy:Pile",), tmp_path)
    compared, steps, trained = results(tmp_path).values()
    assert compared["positions"] == 48 and compared["finished"] >= 4
    assert steps["rows"][0]["per_second"] > 0
    assert trained["config"]["network"]["precision"] == "bfloat16" and trained["curves"]["loss"]


@pytest.mark.exhaustive
def test_every_part_runs_and_leaves_one_small_file(tmp_path):
    run.main("smoke", out=tmp_path)
    (file,) = tmp_path.iterdir()
    assert len(results(tmp_path)) == 7 and file.stat().st_size < 100_000
