import json
import re
import sys
from pathlib import Path

import jax
import pytest

from envs_jax import InputError
from envs_jax.backend import BARRIER_NAME, barrier
from experiments import tables
from experiments.speed import analysis, barriers, inputs, parts, run, side_by_side
from plyzero import runtime
from plyzero.benchmarks.contest import Timing


@pytest.fixture
def measured(tmp_path, monkeypatch):
    """Runs parts on a copy of the manual's page. A contest's first contender is twice as quick."""
    page, fields = tmp_path / "page.md", []
    page.write_text(tables.PAGES[0].read_text("utf-8"), "utf-8")

    def contest(field, rounds, **_):
        fields.append(field)
        rates = [(0.2,) * rounds] + [(0.1,) * rounds] * (len(field) - 1)
        return [Timing("a", r, 1, 1, {"a": 5}, runtime.describe()) for r in rates if rounds]

    def measure(*names, **options):
        fields.clear()
        run.main(names, out=tmp_path / "results.json", pages=(page,), **options)
        return page.read_text("utf-8"), fields

    monkeypatch.setattr(parts, "contest", contest)
    return measure


def test_every_contest_reaches_its_table(measured, tmp_path):
    (tmp_path / "src/plyzero").mkdir(parents=True)
    names = "steps", "share", "interpreter", "start", "recipe", "match"
    page, _ = measured(*names, games=("xiangqi",), python=Path(sys.executable), baseline=tmp_path)
    assert "| Pgx `chess` | 0 | 0 | 0.5× (0.5 to 0.5) |" in page
    assert "| 200% (200 to 200) | 6 |" in page
    assert "| `xiangqi` | 5.0 | 10.0 | 50% (50 to 50) | 3 |" in page
    assert "`greedy` | The whole command | 5.0 | 10.0 | 200% (200 to 200) | 3 |" in page
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["start: xiangqi"]["contenders"]["baseline"]["rates"] == [0.1] * 3
    assert "| `pgx:chess` | Positions a second, in 5 rounds | 0 | 0 | 2.0× (2.0 to 2.0) |" in page
    assert "<!-- table: readers -->\n\nThis has not been measured." in page
    for entry in results.values():
        assert entry["seed"] == 0 and entry["hardware"]["cores"] == runtime.cores()


def test_a_part_resumes_until_the_source_changes(measured, tmp_path, monkeypatch):
    assert len(measured("steps", compile_only=True)[1]) == 2
    assert not (tmp_path / "results.json").exists()
    assert [len(measured("steps", again=again)[1]) for again in (False, False, True)] == [2, 0, 2]
    monkeypatch.setattr(run, "ROOT", tmp_path)
    assert len(measured("steps")[1]) == 2


@pytest.mark.parametrize(
    ("part", "message"),
    [("stps", "did you mean 'steps'"), ("start", "--baseline"), ("interpreter", "--python")],
)
def test_what_a_part_lacks_is_named_before_any_is_run(measured, tmp_path, part, message):
    with pytest.raises(InputError, match=message):
        measured("steps", part, python=tmp_path / "python", baseline=tmp_path)
    assert not (tmp_path / "results.json").exists()


def test_the_baseline_runs_its_own_code_and_its_failure_is_not_timed(tmp_path):
    package = tmp_path / "src/plyzero"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "__main__.py").write_text("import sys; sys.exit(' '.join(sys.argv[1:]))")
    with pytest.raises(ChildProcessError, match="failed: train xiangqi --steps 1"):
        parts._launch("xiangqi", tmp_path).run()


@pytest.mark.slow
def test_a_chess_tree_takes_an_eighth_of_the_dense_one(measured):
    row = re.search(r"KB in a tree \| (\d+) \| ([\d,]+) \| 1/(\S+) \|", measured("tree")[0])
    ours, dense = (1000 * int(size.replace(",", "")) for size in row.groups()[:2])
    # Each of 33 nodes has six arrays of floats, over the legal actions or over all.
    assert dense > 33 * 4672 * 6 * 4 and 33 * 218 * 6 * 4 < ours < dense / 8
    assert float(row[3]) == pytest.approx(dense / ours, abs=0.1)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name == "units.tbsmap" else [pytest.mark.exhaustive])
        for name in inputs.KINDS
    ],
)
def test_a_reader_takes_both_sizes_and_refuses_a_file_past_its_limit(name, measured, monkeypatch):
    monkeypatch.setattr(inputs, "KINDS", {name: (kind := inputs.KINDS[name])})
    page, _ = measured("readers", rounds=2)
    assert f"| {kind.counted} | {kind.usual:,} to {10 * kind.usual:,} |" in page


def test_a_site_that_is_switched_off_loses_its_barrier_and_no_other_does():
    def twice(x):
        return barrier(x + 1) * barrier(x + 2)

    def traced(site):
        with barriers.switched_off(site) as asked:
            return str(jax.make_jaxpr(lambda x: twice(x))(1.0)).count(f"name={BARRIER_NAME}"), asked

    count, (first, second) = traced(None)
    assert count == 2 and second.endswith("twice: barrier(x + 2)")
    assert traced(first) == (1, [first, second])


def test_two_checkouts_train_in_turn_and_their_rates_are_compared(tmp_path, monkeypatch):
    for name, seconds in ("ours", 1), ("theirs", 4):
        (package := tmp_path / name / "src/plyzero").mkdir(parents=True)
        (package / "__init__.py").write_text(
            "def prepare(): ...\n"
            "def train(game, on_metrics, **_):\n"
            "    for n in range(9):\n"
            "        work = dict(positions=8 * n, updates=n)\n"
            f"        on_metrics(dict(work, selfplay_seconds={seconds}, learner_seconds=2))\n"
        )
    monkeypatch.setattr(side_by_side, "ROOT", tmp_path / "ours")
    found = side_by_side.speedups(tmp_path / "theirs", "xiangqi", rounds=3)
    assert found == {"selfplay": [4, 4, 4], "learner": [1, 1, 1]}
    with pytest.raises(ChildProcessError, match="ours failed"):
        side_by_side.speedups(tmp_path / "theirs", "xiangqi", rounds=9)


@pytest.mark.exhaustive
def test_the_analysis_of_a_game_is_timed_and_published(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "RESULTS", results := tmp_path / "analysis.json")
    analysis.main(("pgx:tic_tac_toe",), moves=3, rounds=2)
    page = tables.fill("<!-- table: analysis --><!-- end -->", lambda _: tables.read(results))
    assert "| `pgx:tic_tac_toe` | 3 | `uct:sims=128` |" in page
