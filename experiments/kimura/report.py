"""The notebook's boards, plots and tables. Each verdict is worked out from the results."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import envs_jax
import plyzero
from envs_jax import svg
from envs_jax.tactics.problems import GROUPS, SHIPPED_PROBLEMS, group_of
from experiments import reporting
from experiments.kimura.best.run import STAGES
from experiments.kimura.problems import APART
from experiments.kimura.pv_mcts import maps as pv_maps
from experiments.kimura.pv_mcts.run import VARIANTS
from experiments.kimura.recurrent.game import CELLS
from experiments.recording import Results
from experiments.reporting import (
    Claim,
    Markdown,
    counts,
    interval,
    named,
    over_seeds,
    percent,
    points,
    stored,
    table,
    verdict,
)
from plyzero.arena import statistics
from plyzero.arena.statistics import Estimate

_METHODS = {"profit_sharing": "Profit Sharing", "dqn": "DQN"}
_MEASURES = {"greedy": "Playing greedily", "exploring": "While exploring"}
_UNMEASURED = "not measured"


def problem_boards() -> svg.Svg:
    """A problem of each group."""
    return _sheet({g: sorted(SHIPPED_PROBLEMS.glob(f"{g}*"))[2] for g in GROUPS})


def pv_mcts_boards() -> svg.Svg:
    files = sorted(pv_maps.FOLDER.glob("*/*.tbsmap"))
    return _sheet({f"{file.parent.name} {file.stem}": file for file in files})


def sample_game() -> svg.Svg:
    """The shipped policy, as Red, against `greedy` on a held-out map."""
    env = envs_jax.make("tactics-8x8", split="test")
    (game,) = plyzero.match(env, "pretrained:sims=0", "greedy", games=1).games
    states = [game.start, *(state for _, state in game.replay(env))]
    shown = np.linspace(0, len(states) - 1, 4).round().astype(int)
    return svg.contact_sheet([(f"after {n} moves", env.render(states[n])) for n in shown])


def problems(results: Results, collection: str) -> Markdown:
    """The problems solved, by group, of the `shipped` or the `original` ones that count."""
    agents = {name: _counted(maps) for name, maps in _agents(results, collection).items()}
    rows = []
    for name, maps in agents.items():
        solved, total = (Counter(group_of(m) for m in maps if maps[m] or every) for every in (0, 1))
        groups = (f"{solved[g]}/{total[g]}" for g in GROUPS)
        rows.append([name, *groups, f"**{solved.total()}/{len(maps)}**"])
    return table(["Agent", *GROUPS, "All"], rows)


def problems_by_map(results: Results, apart: bool) -> Markdown:
    """Wins, draws and losses on each original problem that counts, or on each of the others."""
    agents = _agents(results, "original")
    rows = []
    for name, (goal, *_) in next(iter(agents.values()), {}).items():
        if (name in APART) == apart:
            cells = [
                ("**{}-{}-{}**" if m[name][1] else "{}-{}-{}").format(*m[name][2:])
                for m in agents.values()
            ]
            rows.append([name, goal or "not proved", *cells])
    return table(["Map", "Goal", *agents], rows)


def recurrent_curves(results: Results) -> Figure:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 2, sharey=True), _MEASURES, strict=True):
        for colour, (method, label) in enumerate(_METHODS.items()):
            curves = [run["curve"] for run in _runs(results, method)]
            steps, rates = (np.array([c[name] for c in curves]) for name in ("steps", measure))
            axes.plot(steps.T, 100 * rates.T, color=f"C{colour}", alpha=0.3, linewidth=1)
            axes.plot(steps.mean(0), 100 * rates.mean(0), color=f"C{colour}", label=label)
        axes.axhspan(20, 30, color="grey", alpha=0.2, label="the thesis's Profit Sharing")
        title = f"{_MEASURES[measure]}: each seed, and the mean"
        axes.set(title=title, xlabel="Red's moves", ylim=(0, 100))
    figure.axes[0].set_ylabel("episodes won, %")
    figure.axes[1].legend(loc="upper left")
    return figure


def recurrent_rates(results: Results) -> Markdown:
    """The episodes won at the end of training, with intervals over the seeds."""
    rows = [
        [label, *(percent(over_seeds(_final(results, method, m))) for m in _MEASURES)]
        for method, label in (_METHODS | {"dqn_uniform_replay": "DQN, uniform replay"}).items()
        if _runs(results, method)
    ]
    rows.append(["Random play", "", f"{results['recurrent']['random']['all']:.1%}"])
    return table(["Episodes won", *_MEASURES.values()], rows)


def pv_mcts_training(results: Results) -> Markdown:
    runs = named(results["pv_mcts"], "training, ").values()
    games, seconds = (np.mean([run[n] for run in runs]) for n in ("games", "training_seconds"))
    return Markdown(f"The mean run has {games:,.0f} games, and takes {seconds / 60:.0f} minutes.")


def pv_mcts_matches(results: Results) -> Markdown:
    """The share of games won, with the interval over the seeds."""
    rows = []
    for terms in sorted({n.rpartition(", ")[0] for n in results["pv_mcts"] if " maps, " in n}):
        maps, opponent = terms.split(" maps, ")
        matches = named(results["pv_mcts"], f"{terms}, ")
        by_seed = "; ".join(map(counts, matches.values()))
        rows.append([maps, f"`{opponent}`", by_seed, percent(_wins(matches))])
    return table(["Maps", "Opponent", "Wins-draws-losses of each seed", "Wins"], rows)


def pv_mcts_plots(results: Results) -> Figure:
    """The training of PV-MCTS, and each variant's score over the seeds."""
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    for run in named(results["pv_mcts"], "training, ").values():
        left.plot(*np.transpose(run["curves"]["loss_policy"]), color="C0", linewidth=1)
    left.set(title="Training PV-MCTS: each seed", xlabel="positions", ylabel="policy loss")
    left.locator_params(axis="x", nbins=5)
    variants = {name: scores for name in VARIANTS if (scores := _variant(results, name))}
    for row, scores in enumerate(variants.values()):
        right.plot(100 * np.array(scores), [row] * len(scores), "x", color="C1")
    reporting.draw_intervals(right, {name: over_seeds(s) for name, s in variants.items()}, 100)
    right.set(title="Short runs: seeds, mean and 95% interval", xlabel="score, %", xlim=(0, 100))
    return figure


def pv_mcts_variants(results: Results) -> Markdown:
    (first, base), *others = ((name, _variant(results, name)) for name in VARIANTS)
    rows = [[n, percent(over_seeds(s)), points(over_seeds(s, base))] for n, s in others if s]
    return table(["Variant", "Score", "Change"], [[first, percent(over_seeds(base)), ""], *rows])


def stages(results: Results) -> Markdown:
    return reporting.stages(results["best"], STAGES)


def best_matches(results: Results) -> Markdown:
    rows = [
        [f"`{game}`", f"`{m['opponent']}`", *map(counts, m["by_seat"]), percent(stored(m))]
        for game, m in results["best"].items()
        if game.startswith("tactics-")
    ]
    return table(["Held-out maps", "Opponent", "As Red", "As Blue", "Score"], rows)


def real_maps(results: Results) -> Markdown:
    matches = named(results["best"], "real, ")
    rows = [[name, *map(counts, m["by_seat"]), f"{m['score']:.0%}"] for name, m in matches.items()]
    if len(matches) > 1:
        seats = zip(*(m["by_seat"] for m in matches.values()), strict=True)
        totals = (counts(sum(map(Counter, seat), Counter())) for seat in seats)
        score = statistics.mean([m["score"] for m in matches.values()])
        rows.append(["**All**, with the interval over maps", *totals, percent(score)])
    return table(["Map", "As Red", "As Blue", "Score"], rows)


def verdicts(results: Results) -> Markdown:
    """Every claim of the abstract that a figure can bear on."""
    rows = [*_on_the_game(results), *_on_profit_sharing(results), *_on_pv_mcts(results)]
    return table(["The abstract's claim", "Our result (95% interval)", "Verdict"], rows)


def _on_the_game(results: Results) -> list[Claim]:
    turns = list(map(stored, results["branching"]["by units"]["turns"].values()))
    growth = min(b.low / a.high for a, b in itertools.pairwise(turns))
    sizes = "; ".join(interval(turn, ",.0f") for turn in turns)
    rows = [
        (
            "Choices grow exponentially with the units",
            f"Ways to play a turn of 1 to {len(turns)} units: {sizes}",
            "Reproduced" if growth > 2 else "Not shown",
        )
    ]
    claims = (
        "The benchmark has 43 maps in 8 groups",
        "Older programs, contest winners too, often fail problems that people find easy",
    )
    winner = next((m for name, m in _agents(results, "original").items() if "m-uct" in name), None)
    if winner is None:
        return rows + [(claim, _UNMEASURED, "It needs the original maps") for claim in claims]
    found, counted = (len(winner), len(set(map(group_of, winner)))), _counted(winner)
    failed = statistics.share(len(counted) - sum(counted.values()), len(counted))
    return [
        *rows,
        (
            claims[0],
            "{} maps in {} groups".format(*found),
            "Confirmed" if found == (43, 8) else "Contradicted",
        ),
        (
            claims[1],
            f"M-UCT fails {percent(failed)} of {len(counted)}",
            f"{verdict(failed, 0.1)}, taking often as over a tenth. We tested no people.",
        ),
    ]


def _on_profit_sharing(results: Results) -> list[Claim]:
    rate = over_seeds(_final(results, "profit_sharing", "greedy"))
    lead, exploring = (over_seeds(*(_final(results, n, m) for n in _METHODS)) for m in _MEASURES)
    curves = ([np.mean(r["curve"]["greedy"]) for r in _runs(results, n)] for n in _METHODS)
    rise = over_seeds(*curves)
    return [
        (
            "Emitting a move in steps keeps the output layer small",
            f"{CELLS + 1} outputs a step, against {CELLS**2 * (CELLS + 1):,} at once",
            "True by construction",
        ),
        (
            "Profit Sharing succeeds in 20 to 30% of episodes",
            f"{percent(rate)} on its training maps",
            "Not comparable: the maps are our own",
        ),
        (
            "That is more than DQN, when both play greedily",
            points(lead),
            verdict(lead, 0),
        ),
        ("That is more than DQN, while both explore", points(exploring), verdict(exploring, 0)),
        (
            "Profit Sharing rises sharply (we take that as sooner than DQN)",
            f"Over the whole curve, against DQN: {points(rise)}",
            verdict(rise, 0),
        ),
    ]


def _on_pv_mcts(results: Results) -> list[Claim]:
    def against(claim: str, variant: str) -> Claim:
        if not (scores := _variant(results, variant)):
            return claim, _UNMEASURED, ""
        lead = over_seeds(_variant(results, "PV-MCTS"), scores)
        return claim, f"Against {variant}: {points(lead)}", verdict(lead, 0)

    def wins(claim: str, maps: str, mark: float) -> Claim:
        if not (matches := named(results["pv_mcts"], f"{maps} maps, uct:sims=1000, ")):
            return claim, _UNMEASURED, ""
        won = _wins(matches)
        found = f"{percent(won)} won against `uct:sims=1000`, on the {maps} maps"
        return claim, found, verdict(won, mark)

    outputs, units = pv_maps.MapSet("training").num_actions, pv_maps.UNITS
    return [
        (
            "The unit as an input keeps the output layer small",
            f"{outputs} actions, against {units * (outputs - units)} with the unit among them",
            "True by construction",
        ),
        against("An attack bias speeds the search up", "no attack bias"),
        against("Eight residual blocks express more", "2 blocks"),
        wins("PV-MCTS wins over 80% against MCTS", "training", 0.8),
        wins("Its win rate is high on unknown maps too (we take that as over half)", "unseen", 0.5),
    ]


def _sheet(files: dict[str, Path]) -> svg.Svg:
    games = {name: envs_jax.make("tactics", map=file) for name, file in files.items()}
    return svg.contact_sheet([(name, env.render(env.tables)) for name, env in games.items()])


def _agents(results: Results, collection: str) -> dict[str, Results]:
    agents = named(results["problems"], f"{collection}, ")
    return {f"`{agent}`": entry["maps"] for agent, entry in agents.items()}


def _runs(results: Results, method: str) -> list[Results]:
    return list(named(results["recurrent"], f"{method}, ").values())


def _final(results: Results, method: str, measure: str) -> list[float]:
    return [run["final"][measure]["all"] for run in _runs(results, method)]


def _counted(maps: Results) -> dict[str, bool]:
    return {name: solved for name, (_, solved, *_) in maps.items() if name not in APART}


def _variant(results: Results, variant: str) -> list[float]:
    return [match["score"] for match in named(results["pv_mcts"], f"{variant}, seed").values()]


def _wins(by_seed: Results) -> Estimate:
    return over_seeds([match["wins"] / match["games"] for match in by_seed.values()])
