"""The notebook's boards, plots and tables. Each verdict is worked out from the results."""

import itertools
from collections.abc import Sequence

import jax
import numpy as np
from matplotlib.figure import Figure

import envs_jax
from envs_jax import svg
from envs_jax.xiangqi import notation, positions, render
from experiments import reporting
from experiments.cuhk.player.run import STAGES
from experiments.cuhk.strength.run import CONTROLLED, ENGINE, VERSIONS
from experiments.cuhk.versions.run import REWARDS
from experiments.recording import Results
from experiments.reporting import (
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
from plyzero.agents.batching import take
from plyzero.arena.statistics import Estimate
from plyzero.xiangqi.players.cuhk import players, selection
from plyzero.xiangqi.players.cuhk.boards import OWNS, Board

_GREEN, _RED, _SHOWN = "#12803a", "#d6007e", 0.02


def data(results: Results) -> Markdown:
    versions, test_games = results["versions"], results["player"]["accuracy"]["games"]
    return Markdown(
        f"There are {versions['001']['games']:,} games for training and {test_games:,} for testing."
        " The evaluation network learns from {positions:,} positions, in which a horse or cannon "
        "is worth {centipawns_a_horse} of the engine's centipawns.".format(**versions["evaluator"])
    )


def selector_boards(moves: Sequence[str]) -> svg.Svg:
    """What version 001's two selectors give after these moves, and the move that it then makes."""
    env, selectors = envs_jax.make("xiangqi"), players.Supervised().selectors
    state = env.load("startpos")
    for move in moves:
        state = env.play(state, move)
    board = take(jax.device_get(Board.of(state)), np.newaxis)
    ends = positions.moves_of(board.pieces[0], int(state.current_player))
    by_piece = selection.piece_odds(selectors, board)[0]
    actions, odds = selection.move_odds(selectors, take(board, np.zeros(16, int)), np.arange(16))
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
    right.locator_params(axis="x", nbins=5)
    right.legend()
    return figure


def evaluation_errors(results: Results) -> Markdown:
    errors = results["versions"]["evaluator"]["test"]
    names = {"network": "The evaluation network", "material": "Material alone", "zero": "Always 0"}
    rows = [[label, interval(stored(errors[name]))] for name, label in names.items()]
    title = f"Mean absolute error on {errors['positions']:,} held-out positions"
    return table(["Estimate", title], rows)


def stages(results: Results) -> Markdown:
    return reporting.stages(results["player"], STAGES)


def accuracy_curve(results: Results) -> Figure:
    figure, earlier = Figure(figsize=(7, 3.2), layout="constrained"), 0
    axes = figure.subplots()
    for name in (name for name, stage in STAGES.items() if stage.dataset):
        run = results["player"][f"training, {name}"]
        seen, accuracy = np.transpose(run["curves"]["validation_accuracy"])
        axes.plot((earlier + seen) / 1e6, 100 * accuracy, marker=".", label=name)
        earlier += run["positions"]
    axes.set(xlabel="positions learned from, millions", ylabel="master's move picked, %")
    axes.set_title("Our policy, on each stage's sample of validation games")
    axes.legend(title="stage")
    return figure


def accuracies(results: Results) -> Markdown:
    policies = {"`cuhk-001`": results["versions"]["001"], "Ours": results["player"]["accuracy"]}
    rows = [
        [name, *(f"{percent(stored(a[k]))} of {a[k]['positions']:,}" for k in ("all", "new"))]
        for name, a in policies.items()
    ]
    return table(["Picks the master's move", "All positions", "Those in no training game"], rows)


def matches(results: Results) -> Markdown:
    played = {n: m for n, m in results["strength"].items() if " against " in n}
    for stage, gate in named(results["player"], "gate, ").items():
        played[f"stage {stage} against the one before, at {gate['sims']} simulations"] = gate
    rows = [
        [name, counts(m), percent(stored(m)), m.get("nodes_a_move", "")]
        for name, m in played.items()
    ]
    return table(["Match", "Wins-draws-losses", "Score", "Nodes searched a move"], rows)


def technique(results: Results) -> Markdown:
    rows = []
    for test in (results["strength"][name] for name in ("mates", "endings")):
        rows += [[name, f"{done} of {total}"] for name, (done, total) in test["groups"].items()]
        rows.append([f"**all {test['total']}**", f"**{percent(stored(test))}**"])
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
    rows = []
    for name, elo in _elos(results).items():
        player = robin["players"][name]
        won = f"{sum(player['points']):g} of {games}"
        rows.append([f"`{name}`", interval(elo, "+.0f"), won, player.get("nodes_a_move", "")])
    return table(["Player", "Elo", "Points", "Nodes searched a move"], rows)


def level_nodes(results: Results) -> Markdown:
    """Where our strongest budget falls on the engine's ladder, by the logarithm of the nodes."""
    elos = _elos(results)
    ours = next(name for name in elos if name.startswith("plyzero"))
    ladder = [(elo.mean, int(nodes)) for nodes, elo in named(elos, "engine:nodes=").items()]
    rungs, nodes = np.transpose(sorted(ladder))

    def level(elo: float) -> str:
        if not rungs[0] <= elo <= rungs[-1]:
            return f"under {nodes[0]:,.0f}" if elo < rungs[0] else f"over {nodes[-1]:,.0f}"
        return f"{round(np.exp(np.interp(elo, rungs, np.log(nodes))), -2):,.0f}"

    mean, low, high = map(level, elos[ours])
    return Markdown(f"`{ours}` is level with the engine at {mean} nodes ({low} to {high}).")


def verdicts(results: Results) -> Markdown:
    """The claims of the slides."""
    plain, negative = ([run["score"] for run in _runs(results, method)] for method in REWARDS)
    gain, harm = over_seeds(plain), over_seeds(plain, negative)
    claim = "Version 018, which imitates winners, beats 001"
    rows = [(claim, f"{percent(gain)} over {len(plain)} seeds", verdict(gain, 0.5))]
    for earlier, later in itertools.pairwise(VERSIONS[1:]):
        name = f"{later} against {earlier}"
        claim = f"Version {later.removeprefix('cuhk-')} beats {earlier.removeprefix('cuhk-')}"
        if later == VERSIONS[2]:
            name, claim = CONTROLLED, f"{claim} (when both know the repetition rule)"
        if match := results["strength"].get(name):
            rows.append((claim, percent(stored(match)), verdict(stored(match), 0.5)))
    error = stored(results["versions"]["evaluator"]["test"]["network"])
    rows += [
        (
            "Negative reward does not work (we take that as worse than none)",
            f"{percent(over_seeds(negative))} against 001; leaving it out adds {points(harm)}",
            verdict(harm, 0),
        ),
        (
            "The evaluation network's loss falls to about 20",
            f"{interval(error)} as a mean absolute error, with more training positions",
            verdict(Estimate(-error.mean, -error.high, -error.low), -20),
        ),
        (
            "It wins 76% of its games, and can compete with ordinary people",
            "None",
            "Cannot be repeated: those were 25 games against amateurs",
        ),
    ]
    return table(["The slides' claim", "Our result (95% interval)", "Verdict"], rows)


def _runs(results: Results, method: str) -> list[Results]:
    return list(named(results["versions"], method).values())


def _elos(results: Results) -> dict[str, Estimate]:
    """The strongest first."""
    rated = results["strength"]["round robin"]["players"]
    return {n: Estimate(*rated[n]["elo"]) for n in sorted(rated, key=lambda n: -rated[n]["elo"][0])}
