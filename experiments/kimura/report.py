"""The notebook's boards, plots and tables. Each verdict is worked out from the figures."""

import itertools
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import envs_jax
import plyzero
from envs_jax import svg
from envs_jax.tactics.problems import GROUPS, SHIPPED_PROBLEMS, group_of
from experiments import reporting
from experiments.kimura.problems import APART
from experiments.kimura.pv_mcts import maps as pv_maps
from experiments.kimura.pv_mcts.run import VARIANTS
from experiments.kimura.recurrent.game import CELLS
from experiments.reporting import Interval, Markdown, counts, percent, points, score, table, verdict
from plyzero.arena import statistics

Results = dict[str, Any]
_METHODS = {"profit_sharing": "Profit Sharing", "dqn": "DQN"}
_UNMEASURED = "not measured"


def problem_boards() -> svg.Svg:
    """A problem of each group."""
    return _sheet({f"{g}": sorted(SHIPPED_PROBLEMS.glob(f"{g}*"))[2] for g in GROUPS})


def pv_mcts_boards() -> svg.Svg:
    files = sorted(pv_maps.FOLDER.glob("*/*.tbsmap"))
    return _sheet({f"{file.parent.name} {file.stem}": file for file in files})


def sample_game(sims: int = 0) -> svg.Svg:
    """The shipped agent, as Red, against `greedy` on a held-out map."""
    env = envs_jax.make("tactics-8x8", split="test")
    (game,) = plyzero.match(env, f"pretrained:sims={sims}", "greedy", games=1).games
    states = [game.start, *(state for _, state in game.replay(env))]
    shown = np.linspace(0, len(states) - 1, 4).round().astype(int)
    return svg.contact_sheet([(f"after {n} moves", env.render(states[n])) for n in shown])


def problems(results: Results, collection: str) -> Markdown:
    """The problems solved, by group, of the `shipped` or the `original` ones that count."""
    agents = {name: _counted(maps) for name, maps in _agents(results, collection).items()}
    rows = []
    for name, maps in agents.items():
        solved, total = (Counter(group_of(m) for m in maps if maps[m] or every) for every in (0, 1))
        rows.append(
            [
                name,
                *(f"{solved[g]}/{total[g]}" for g in GROUPS),
                f"**{solved.total()}/{len(maps)}**",
            ]
        )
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
    for axes, measure in zip(
        figure.subplots(1, 2, sharey=True), ("greedy", "exploring"), strict=True
    ):
        for colour, (method, label) in enumerate(_METHODS.items()):
            curves = [
                run["curve"] for run in results["recurrent"].values() if run.get("method") == method
            ]
            steps, rates = (np.array([c[name] for c in curves]) for name in ("steps", measure))
            axes.plot(steps.T, 100 * rates.T, color=f"C{colour}", alpha=0.3, linewidth=1)
            axes.plot(steps.mean(0), 100 * rates.mean(0), color=f"C{colour}", label=label)
        axes.axhspan(20, 30, color="grey", alpha=0.2, label="the thesis's Profit Sharing")
        title = "Playing greedily" if measure == "greedy" else "While exploring"
        axes.set(title=f"{title}: each seed, and the mean", xlabel="Red's moves", ylim=(0, 100))
    figure.axes[0].set_ylabel("episodes won, %")
    figure.axes[1].legend(loc="upper left")
    return figure


def pv_mcts_matches(results: Results) -> Markdown:
    rows = [
        [name.split()[0], f"`{m['opponent']}`", counts(m), percent(_wins(m)), percent(score(m))]
        for name, m in results["pv_mcts"].items()
        if " maps, " in name
    ]
    return table(["Maps", "Opponent", "Wins-draws-losses", "Wins", "Score"], rows)


def pv_mcts_plots(results: Results) -> Figure:
    """The training of PV-MCTS, and each variant's score over the seeds."""
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(*np.transpose(results["pv_mcts"]["training"]["curves"]["loss_policy"]))
    left.set(title="Training PV-MCTS", xlabel="positions", ylabel="policy loss")
    left.locator_params(axis="x", nbins=5)
    variants = {name: scores for name in VARIANTS if (scores := _variant(results, name))}
    for row, scores in enumerate(variants.values()):
        right.plot(100 * np.array(scores), [row] * len(scores), "x", color="C1")
    reporting.draw_intervals(
        right, {n: statistics.mean(s).to_dict() for n, s in variants.items() if len(s) > 1}, 100
    )
    right.set(title="Short runs: seeds, mean and 95% interval", xlabel="score, %", xlim=(0, 100))
    return figure


def best_matches(results: Results) -> Markdown:
    rows = [
        [f"`{game}`", f"`{m['opponent']}`", *map(counts, m["by_seat"]), percent(score(m))]
        for game, m in results["best"].items()
        if game.startswith("tactics-")
    ]
    return table(["Held-out maps", "Opponent", "As Red", "As Blue", "Score"], rows)


def real_maps(results: Results) -> Markdown:
    matches = {
        n.removeprefix("real, "): m for n, m in results["best"].items() if n.startswith("real")
    }
    rows = [[name, *map(counts, m["by_seat"]), f"{m['score']:.0%}"] for name, m in matches.items()]
    if len(matches) > 1:
        seats = [
            sum((Counter(m["by_seat"][seat]) for m in matches.values()), Counter())
            for seat in (0, 1)
        ]
        totals = [
            "-".join(str(seat[name]) for name in ("wins", "draws", "losses")) for seat in seats
        ]
        rows.append(
            [
                "**All**, with the interval over maps",
                *totals,
                percent(statistics.mean([m["score"] for m in matches.values()]).to_dict()),
            ]
        )
    return table(["Map", "As Red", "As Blue", "Score"], rows)


def verdicts(results: Results) -> Markdown:
    """Every claim of the abstract that a figure can bear on."""
    rows = [*_on_the_game(results), *_on_profit_sharing(results), *_on_pv_mcts(results)]
    return table(["The abstract's claim", "Our figure (95% interval)", "Verdict"], rows)


def _on_the_game(results: Results) -> list[tuple[str, str, str]]:
    turns = list(results["branching"]["by units"]["turns"].values())
    growth = min(b["low"] / a["high"] for a, b in itertools.pairwise(turns))
    sizes = "; ".join("{mean:,.0f} ({low:,.0f} to {high:,.0f})".format(**turn) for turn in turns)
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
    failed = statistics.share(len(counted) - sum(counted.values()), len(counted)).to_dict()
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


def _on_profit_sharing(results: Results) -> list[tuple[str, str, str]]:
    greedy, exploring = (results["recurrent"]["summary"][m] for m in ("greedy", "exploring"))
    rate, lead, rise = (
        greedy["all"]["profit_sharing"],
        greedy["all"]["difference"],
        greedy["whole_curve"]["difference"],
    )
    return [
        (
            "Emitting a move in steps keeps the output layer small",
            f"{CELLS + 1} outputs a step, against {CELLS**2 * (CELLS + 1):,} at once",
            "True by construction",
        ),
        (
            "Profit Sharing succeeds in 20 to 30% of episodes",
            percent(rate),
            "Exceeded, on maps of our own" if rate["low"] > 0.3 else verdict(rate, 0.2),
        ),
        (
            "That is more than DQN",
            f"{points(lead)}; while exploring, {points(exploring['all']['difference'])}",
            verdict(lead, 0),
        ),
        (
            "Profit Sharing rises sharply under sparse rewards",
            f"Over the whole curve, against DQN: {points(rise)}",
            verdict(rise, 0),
        ),
    ]


def _on_pv_mcts(results: Results) -> list[tuple[str, str, str]]:
    def against(claim: str, variant: str) -> tuple[str, str, str]:
        if len(scores := _variant(results, variant)) < 2:
            return claim, _UNMEASURED, ""
        lead = statistics.difference(_variant(results, "PV-MCTS"), scores).to_dict()
        return claim, f"Against {variant}: {points(lead)}", verdict(lead, 0)

    def wins(claim: str, maps: str, mark: float) -> tuple[str, str, str]:
        if (match := results["pv_mcts"].get(f"{maps} maps, uct:sims=1000")) is None:
            return claim, _UNMEASURED, ""
        return (
            claim,
            f"{percent(_wins(match))} won against `uct:sims=1000`",
            verdict(_wins(match), mark),
        )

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


def _agents(results: Results, collection: str) -> dict[str, dict[str, Any]]:
    entries = {tuple(name.split(", ")): entry for name, entry in results["problems"].items()}
    return {f"`{agent}`": e["maps"] for (kind, agent), e in entries.items() if kind == collection}


def _counted(maps: dict[str, Any]) -> dict[str, bool]:
    return {name: solved for name, (_, solved, *_) in maps.items() if name not in APART}


def _variant(results: Results, variant: str) -> list[float]:
    return [
        m["score"] for name, m in results["pv_mcts"].items() if name.startswith(f"{variant}, seed")
    ]


def _wins(match: dict[str, Any]) -> Interval:
    return statistics.share(match["wins"], match["games"]).to_dict()
