"""The notebook's boards, plots and tables. Each verdict is worked out from the figures."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure

import envs_jax
from envs_jax import svg
from envs_jax.xiangqi import notation, positions, render
from experiments import reporting
from experiments.cuhk.strength.run import ENGINE, VERSIONS
from experiments.cuhk.versions.run import REWARDS
from experiments.reporting import Interval, Markdown, counts, percent, points, score, table, verdict
from plyzero.agents.batching import take
from plyzero.arena import statistics
from plyzero.xiangqi.players.cuhk import players, selection
from plyzero.xiangqi.players.cuhk.boards import OWNS, Board

Results = dict[str, Any]
_GREEN, _RED, _SHOWN = "#12803a", "#d6007e", 0.02


def selector_boards(moves: Sequence[str]) -> svg.Svg:
    """What version 001's two selectors give after these moves, and the move that it then makes."""
    env, selectors = envs_jax.make("xiangqi"), players.Supervised().selectors
    state = env.load("startpos")
    for move in moves:
        state = env.play(state, move)
    board = take(jax.device_get(Board.of(state)), None)
    ends = positions.moves_of(board.pieces[0], int(state.current_player))
    by_piece = selection.piece_odds(selectors, board)[0]
    actions, odds = selection.move_odds(selectors, take(board, [0] * 16), np.arange(16))
    (chosen,) = players.likeliest_moves(selectors, board)
    piece = int(np.argmax(OWNS[:, chosen]))
    panels = {
        "Piece selector": [
            (ends[a][0], _GREEN, p) for a, p in zip(actions[:, 0], by_piece, strict=True)
        ],
        "Move selector, for the chosen piece": [
            (ends[a][1], _RED, p) for a, p in zip(actions[piece], odds[piece], strict=True)
        ],
    }
    position = positions.to_position(state)
    frames = [
        (title, render.draw(position, 0, None, [c for c in circles if c[2] >= _SHOWN]))
        for title, circles in panels.items()
    ]
    move = notation.iccs(*ends[chosen])
    return svg.contact_sheet([*frames, (f"It plays {move}", env.render(env.play(state, move), 0))])


def training_plots(results: Results) -> Figure:
    """Version 001's loss, and each run of reinforcement against its changing opponents."""
    figure, versions = Figure(figsize=(10, 3.4), layout="constrained"), results["versions"]
    left, right = figure.subplots(1, 2)
    left.plot(*np.transpose(versions["001"]["loss"]))
    left.set(title="001: the piece selector", xlabel="master moves", ylabel="cross-entropy")
    for colour, method in enumerate(REWARDS):
        for number, run in enumerate(_runs(results, method)):
            games = run["schedule"]["games"] * np.arange(1, len(run["rounds"]) + 1)
            label = None if number else method
            right.plot(games, 100 * np.array(run["rounds"]), color=f"C{colour}", label=label)
    right.axhline(50, color="grey", linewidth=0.8)
    right.set(title="018: each seed, against earlier versions", xlabel="games", ylabel="score, %")
    right.legend()
    return figure


def evaluation_errors(results: Results) -> Markdown:
    errors = results["versions"]["evaluator"]["test"]
    names = {"network": "The evaluation network", "material": "Material alone", "zero": "Always 0"}
    rows = [[label, _plain(errors[name])] for name, label in names.items()]
    return table(
        ["Estimate", f"Mean absolute error on {errors['positions']:,} held-out positions"], rows
    )


def accuracy_curve(results: Results) -> Figure:
    figure, earlier = Figure(figsize=(7, 3.2), layout="constrained"), 0
    axes, runs = figure.subplots(), {n: r for n, r in results["player"].items() if "curves" in r}
    for name, run in sorted(runs.items()):
        seen, accuracy = np.transpose(run["curves"]["validation_accuracy"])
        axes.plot((earlier + seen) / 1e6, 100 * accuracy, marker=".", label=name.split()[-1])
        earlier += run["positions"]
    axes.set(xlabel="positions learned from, millions", ylabel="master's move picked, %")
    axes.set_title("Our policy, on each stage's sample of validation games")
    axes.legend(title="stage")
    return figure


def accuracies(results: Results) -> Markdown:
    policies = {"`cuhk-001`": results["versions"]["001"], "Ours": results["player"]["accuracy"]}
    rows = [
        [name, *(f"{percent(a[k])} of {a[k]['positions']:,}" for k in ("all", "new"))]
        for name, a in policies.items()
    ]
    return table(
        ["Picks the master's move", "All held-out positions", "Those in no training game"], rows
    )


def matches(results: Results) -> Markdown:
    played = {n: m for n, m in results["strength"].items() if " against " in n}
    played |= {
        f"stage {n.split()[-1]} against the one before, at {m['sims']} simulations": m
        for n, m in results["player"].items()
        if n.startswith("gate")
    }
    rows = [
        [name, counts(m), percent(score(m)), m.get("nodes_a_move", "")]
        for name, m in played.items()
    ]
    return table(["Match", "Wins-draws-losses", "Score", "Nodes searched a move"], rows)


def technique(results: Results) -> Markdown:
    rows = []
    for test in (results["strength"][name] for name in ("mates", "endings")):
        rows += [[name, f"{done} of {total}"] for name, (done, total) in test["groups"].items()]
        rows.append([f"**all {test['total']}**", f"**{percent(test)}**"])
    return table(["Test", "Our player succeeds"], rows)


def rating_plot(results: Results) -> Figure:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    reporting.draw_intervals(axes, _elos(results))
    axes.set_xlabel(f"Elo above {ENGINE}, with 95% intervals")
    return figure


def rating_table(results: Results) -> Markdown:
    robin = results["strength"]["round robin"]
    games = robin["games_a_meeting"] * (len(robin["players"]) - 1)
    rows = [
        [
            f"`{name}`",
            "{mean:+.0f} ({low:+.0f} to {high:+.0f})".format(**elo),
            f"{sum(robin['players'][name]['points']):g} of {games}",
            robin["players"][name].get("nodes_a_move", ""),
        ]
        for name, elo in _elos(results).items()
    ]
    return table(["Player", "Elo", "Points", "Nodes searched a move"], rows)


def level_nodes(results: Results) -> Markdown:
    """Where our strongest budget falls on the engine's ladder, by the logarithm of the nodes."""
    elos = _elos(results)
    ours = next(name for name in elos if name.startswith("plyzero"))
    ladder = [
        (elo["mean"], int(name.split("=")[1])) for name, elo in elos.items() if "nodes=" in name
    ]
    rungs, nodes = np.transpose(sorted(ladder))

    def level(elo: float) -> str:
        if not rungs[0] <= elo <= rungs[-1]:
            return f"under {nodes[0]:,.0f}" if elo < rungs[0] else f"over {nodes[-1]:,.0f}"
        return f"{round(np.exp(np.interp(elo, rungs, np.log(nodes))), -2):,.0f}"

    mean, low, high = (level(elos[ours][end]) for end in ("mean", "low", "high"))
    return Markdown(
        f"`{ours}` is level with the engine at **about {mean} nodes** ({low} to {high})."
    )


def verdicts(results: Results) -> Markdown:
    """The claims of the slides."""
    rows = []
    for earlier, later in itertools.pairwise(VERSIONS):
        if match := results["strength"].get(f"{later} against {earlier}"):
            claim = f"Version {later.removeprefix('cuhk-')} beats {earlier.removeprefix('cuhk-')}"
            rows.append((claim, percent(score(match)), verdict(score(match), 0.5)))
    plain, negative = ([run["score"] for run in _runs(results, method)] for method in REWARDS)
    if len(plain) > 1:
        gain, worse = (statistics.mean(scores).to_dict() for scores in (plain, negative))
        harm = statistics.difference(plain, negative).to_dict()
        figures = f"{percent(worse)} against 001; leaving it out adds {points(harm)}"
        rows.append(
            (
                "Imitating winners improves the selectors",
                f"{percent(gain)} against 001, over {len(plain)} seeds",
                verdict(gain, 0.5),
            )
        )
        rows.append(
            (
                "Negative reward does not work (we take that as worse than none)",
                figures,
                verdict(harm, 0),
            )
        )
    error = results["versions"]["evaluator"]["test"]["network"]
    at_most = {"mean": -error["mean"], "low": -error["high"], "high": -error["low"]}
    rows.append(
        ("The evaluation network's loss falls to about 20", _plain(error), verdict(at_most, -20))
    )
    rows.append(
        (
            "It wins 76% of its games, and can compete with ordinary people",
            "None",
            "Cannot be repeated: those were 25 games against amateurs",
        )
    )
    return table(["The slides' claim", "Our figure (95% interval)", "Verdict"], rows)


def _runs(results: Results, method: str) -> list[dict[str, Any]]:
    return [run for name, run in results["versions"].items() if name.startswith(method)]


def _elos(results: Results) -> dict[str, Interval]:
    """The strongest first."""
    rated = results["strength"]["round robin"]["players"]
    order = sorted(rated, key=lambda name: -rated[name]["elo"][0])
    return {n: dict(zip(("mean", "low", "high"), rated[n]["elo"], strict=True)) for n in order}


def _plain(figure: Interval) -> str:
    return "{mean:.1f} ({low:.1f} to {high:.1f})".format(**figure)
