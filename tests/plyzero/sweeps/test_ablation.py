"""Ablations. Most tests make up what the workers find, so that the right answers are known."""

import dataclasses
import json
import shutil
import signal

import pytest
from matplotlib.figure import Figure

import plyzero
from envs_jax import InputError
from plyzero.cli import main
from plyzero.common import escaping, figures
from plyzero.store.atomic import write_json
from plyzero.store.runs import RunFolder
from plyzero.sweeps import estimates, worker
from plyzero.sweeps.plan import TrialSpec, read_plan
from plyzero.sweeps.trials import Outcome, TrialFolder, read_json
from plyzero.training import launch
from plyzero.training.config import configure
from plyzero.training.trainer import Trainer
from tests.conftest import ROOT
from tests.plyzero.arena.toys import stored_run
from tests.plyzero.sweeps.plans import NETWORK, STEP, STEP_WITHOUT_SEARCH, rows, write
from tests.processes import PLYZERO, finish, running, wait_for
from tests.toy import TINY

CONTROL = {"name": "Control"}
FAST = {"name": "Fast", "config": {"learner": {"learning_rate": 0.01}}}
MIRROR = {"name": "Mirror descent", "algorithm": "mirror_descent"}
HOSTILE = r"=_[$x^$ & 50%|<b>\input{a}--λ"


def ablation(folder, *arms, **changes):
    search = dict.fromkeys(["method", "space", "final"])
    return write(folder, **search | {"arms": list(arms), "seeds": 3, "work": 8 * STEP} | changes)


def run(folder, *arms, retry=False, **changes):
    file = ablation(folder, *arms, **changes)
    return plyzero.sweep(file, out=folder / "out", workers=1, retry=retry, progress=False)


def match(score, margin=0.001):
    found = {"work": 1234, "step": 2, "seconds": 9.0, "training_seconds": 3.0}
    found |= {"score": score, "low": score - margin, "high": score + margin}
    names = {"reward": "score", "reward_low": "low", "reward_high": "high"}
    return found | {name: 2 * found[key] - 1 for name, key in names.items()}


@pytest.fixture
def trained(here, monkeypatch):
    """Lists the trials that run. Seeds lie 20 points apart, and any change gains 4, 5 or 6."""
    specs = []

    def pretend(trial):
        specs.append(spec := read_json(trial.spec_file, TrialSpec))
        (seed,) = spec.seeds
        score = 0.2 + 0.2 * seed + bool(spec.changes) * (0.04 + 0.01 * seed)
        trial.record(Outcome("complete", checks={str(seed): [match(score / 2), match(score)]}))

    monkeypatch.setattr(worker, "run_trial", pretend)
    return specs


def test_differences_are_paired_and_names_stay_text(trained, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(figures, "png", lambda figure, dpi: drawn.append(figure) or b"")
    result = run(tmp_path, CONTROL, FAST | {"name": HOSTILE})
    assert [spec.seeds for spec in trained] == [(0,), (0,), (1,), (1,), (2,), (2,)]
    control, fast = rows(result.path / "table.csv")
    # With two degrees of freedom t is 4.303, and the standard errors are 0.2 and 0.01 over √3.
    assert [control[f"score{end}"] for end in estimates.ENDS] == ["0.4", "0.0", "0.8968"]
    assert [fast[f"score_difference{e}"] for e in estimates.ENDS] == ["0.05", "0.0252", "0.0748"]
    assert (fast["arm"], fast["changes"]) == (f"'{HOSTILE}", "learner.learning_rate = 0.01")
    assert len(rows(result.path / "curves.csv")) == 12

    markdown, latex = ((result.path / f"table.{kind}").read_text("utf-8") for kind in ("md", "tex"))
    assert r"| =\_\[\$x^\$ \& 50%\|\<b\>\\input{a}--λ |" in markdown
    assert "**+5.0** | +2.5 to +7.5 |" in markdown
    assert rf"\label{{tab:{result.path.name}}}" in latex
    assert escaping.latex(HOSTILE) in latex and r"\input" not in latex
    assert HOSTILE in str(result) and "1.23k" in str(result)

    curves, differences = drawn
    for axes, at in zip(curves.axes, (1234, 3), strict=True):
        assert axes.lines[0].get_xydata()[-1].tolist() == pytest.approx([at, 0.4])
        assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
            0.8968, 1e-3
        )
    for text in curves.legends[0].get_texts()[1], differences.axes[0].get_yticklabels()[0]:
        assert text.get_text() == HOSTILE.replace("$", r"\$")
    document = (result.path / "curves.pdf").read_bytes()
    assert document.startswith(b"%PDF") and b"/Type3" not in document


def test_text_is_kept_from_latex():
    assert escaping.latex("10⁻⁴ ϵ₂") == r"10\textsuperscript{$-$4} $\epsilon$\textsubscript{2}"
    assert escaping.latex(r"[a]* 5% & $x_1^2$ \b{c} --λ") == (
        r"{[}a]{*} 5\% \& \$x\_1\textasciicircum{}2\$ \textbackslash{}b\{c\} -{}-$\lambda$"
    )


def test_seeds_that_agree_by_luck_are_no_surer_than_their_matches():
    pairs = [(match(0.6, margin=0.08), match(0.5, margin=0.06))] * 4
    assert estimates.paired(pairs, "score") == pytest.approx((0.1, 0.05, 0.15))


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


@pytest.mark.slow
def test_only_what_is_new_is_trained_and_from_the_same_preset(
    trained, undrawn, tmp_path, monkeypatch
):
    run(tmp_path, CONTROL, FAST, seeds=2)
    later = {"learner.weight_decay": 0.5}
    monkeypatch.setattr(launch, "preset", lambda *named: configure(plyzero.preset(*named), later))
    wide = {"name": "Wide", "config": {"network.channels": 16}}
    trained.clear()
    result = run(tmp_path, CONTROL, wide, FAST | {"name": "Quick"})
    assert [(spec.seeds, spec.step_work > 2 * STEP) for spec in trained] == [
        *(((0,), True), ((1,), True)),
        *(((2,), False), ((2,), True), ((2,), False)),
    ]
    assert [(row["arm"], row["folder"], row["changes"]) for row in result.arms[1:]] == [
        ("Wide", "arms/wide", "network.channels = 16"),
        ("Quick", "arms/fast", "learner.learning_rate = 0.01"),
    ]
    trained.clear()
    assert run(tmp_path, wide, CONTROL).arms[1]["score_difference"] == -0.05
    assert run(tmp_path, CONTROL, FAST).arms[1]["seeds"] == 3 and not trained
    with pytest.raises(InputError, match="arm 'Fast': what it trains has changed"):
        run(tmp_path, CONTROL, wide | {"name": "Fast", "config": {"learner.reuse": 1}})
    with pytest.raises(InputError, match="whose judge differs"):
        run(tmp_path, CONTROL, FAST, judge={"opponent": "greedy"})


@pytest.mark.slow
def test_a_failed_seed_is_left_out_until_it_is_tried_again(
    trained, undrawn, tmp_path, monkeypatch, capsys
):
    pretend = worker.run_trial

    def fail_once(trial):
        if trial.run(0).match("control/seed-0") and trial.path.name == "trial-0":
            monkeypatch.setattr(worker, "run_trial", pretend)
            trial.record(Outcome("failed", "out of memory"))

    monkeypatch.setattr(worker, "run_trial", fail_once)
    command = ["sweep", str(ablation(tmp_path, CONTROL, FAST)), f"--out={tmp_path / 'out'}"]
    assert main(command) == 1 and "Control, seed 0: out of memory" in capsys.readouterr().err
    control, fast = rows(tmp_path / "out/table.csv")
    assert (control["seeds"], fast["pairs"], fast["score_difference"]) == ("2", "2", "0.055")
    assert main([*command, "--retry"]) == 0 and len(trained) == 6
    assert rows(tmp_path / "out/table.csv")[1]["score_difference"] == "0.05"


@pytest.mark.parametrize(
    ("arms", "changes", "message"),
    [
        ([], {}, "2 to 50 arms, not 1"),
        ([{"config": {}}], {}, "arm 2: it needs a name"),
        ([FAST | {"name": " Control"}], {}, "two arms are named 'Control'"),
        ([{"name": "A", "search": {"sims": 2}}], {}, r"as in config\.search\.sims"),
        ([{"name": "A", "algoritm": "a"}], {}, "did you mean 'algorithm'"),
        ([FAST], {"seeds": 1}, "at least 2"),
        ([FAST], {"minutes": 1}, "work or minutes, not both"),
        ([FAST], {"space": {"search.sims": [2]}}, "space belongs to a search"),
        ([{"name": "A", "config": {"search.simms": 2}}], {}, "arm 'A': .*'search.sims'"),
        ([{"name": "A", "config": {"search.sims": 4}}], {}, "trains just as 'Control' does"),
        ([{"name": "A", "config": {"evaluation.games": 2}}], {}, "not change what is learned"),
        ([{"name": "A", "config": {"learner.batch": 4096}}], {}, "arm 'A': .*checks do not fit"),
        ([MIRROR | {"config": {"search.sims": 2}}], {}, "MirrorDescent does not search"),
        ([FAST], {"config": TINY | {"algorithm": {"kl_weight": 1}}}, "unknown option"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(here, tmp_path, arms, changes, message):
    with pytest.raises(InputError, match=rf"sweep\.toml.*{message}"):
        run(tmp_path, CONTROL, *arms, **changes)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_budget_in_time_counts_only_training_and_ends_at_the_nearest_step(tmp_path, monkeypatch):
    def step(trainer, state, real=Trainer.step):
        state, metrics = real(trainer, state)
        return state, metrics | {"training_seconds": 0.028}

    monkeypatch.setattr(Trainer, "step", step)
    plan = read_plan(ablation(tmp_path, CONTROL, FAST, work=None, minutes=0.002))
    (trial := TrialFolder.of_arm(tmp_path, 7)).path.mkdir()
    write_json(trial.spec_file, dataclasses.asdict(TrialSpec(plan, [], seeds=(7,))))
    worker.run_trial(trial)
    last = RunFolder(tmp_path / "seed-7").metrics()[-1]
    assert last["step"] == round(0.12 / 0.028)
    _, found = trial.outcome().checks["7"]
    assert (found["work"], found["step"]) == (last["step"] * STEP, last["step"])


@pytest.mark.exhaustive
def test_two_algorithms_train_against_a_stored_agent(here, undrawn, tmp_path):
    stored_run(tmp_path / "rival")
    judge = {"opponent": "rival:sims=0", "games": 8, "sims": 0, "checks": 2}
    config = TINY | {"algorithm": {"kl_weight": 0.5}}
    budget = {"work": None, "minutes": 0.001, "seeds": 2}
    result = run(tmp_path, CONTROL, MIRROR, config=config, judge=judge, **budget)
    for row, cost in zip(result.arms, (STEP, STEP_WITHOUT_SEARCH), strict=True):
        assert (row["state"], row["seeds"]) == ("complete", 2), row["cause"]
        assert RunFolder(result.path / row["folder"] / "seed-1").manifest()["seed"] == 1
        assert row["work"] / row["steps"] == pytest.approx(cost, rel=0.5)
    assert "algorithm.kl_weight = 0.5" in result.arms[1]["changes"]
    assert "against rival:sims=0 in Pile" in result.caption


@pytest.mark.exhaustive
def test_an_ablation_of_own_parts_goes_on_after_a_stop_and_is_compared(tmp_path, request):
    shutil.copy(ROOT / "examples/ppo.py", tmp_path)
    (tmp_path / "net.py").write_text(NETWORK)
    arms = MIRROR, {"name": "PPO", "algorithm": "ppo.py:PPO", "network": "net.py:Net"}
    config = {"selfplay": TINY["selfplay"], "learner": TINY["learner"], "network.channels": 8}
    own = {"game": "tests.toy:Trio", "config": config, "work": None, "minutes": 0.04, "seeds": 2}
    first = RunFolder(tmp_path / "out/arms/mirror-descent/seed-0")
    command = "sweep", ablation(tmp_path, *arms, **own), "--out", tmp_path / "out", "--workers=1"
    with running(*PLYZERO, *command) as sweep:
        begun = wait_for(lambda: first.checkpoint_file.exists() and first.metrics())[0]
        sweep.terminate()
        finish(sweep, 128 + signal.SIGTERM)
    assert [row["seeds"] for row in rows(tmp_path / "out/table.csv")] == ["0", "0"]
    request.getfixturevalue("here")
    result = run(tmp_path, *arms, **own)
    assert result.measure == "reward" and "reward_difference" in result.arms[1]
    assert first.metrics()[0] == begun and first.metrics()[-1]["training_seconds"] > 2
    assert str(tmp_path) not in json.dumps(read_json(result.path / "sweep.json", dict)["arms"])
    agents = first.path.parent, f"{result.path}/arms/ppo:network={tmp_path}/net.py:Net,sims=0"
    rated = plyzero.compare(f"{agents[0]}:sims=0", agents[1], game=own["game"], out=tmp_path / "c")
    assert {rating.seeds for rating in rated.ratings} == {2}
    (tmp_path / "net.py").write_text(NETWORK.replace("relu", "tanh"))
    with pytest.raises(InputError, match="arm 'PPO': the file of its network has changed"):
        run(tmp_path, *arms, **own)
