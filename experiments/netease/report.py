"""The notebook's boards, plots and tables. Each verdict is worked out from the results."""

from collections.abc import Sequence

import jax
import numpy as np
from matplotlib.figure import Figure

import plyzero
from envs_jax import svg
from envs_jax.yuxi import Yuxi
from experiments import reporting
from experiments.netease import CARDS, balance, best, league, small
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

_HOLDERS = {"first": "first player", "second": "second player", "none": "neither"}


def first_turn(seed: int) -> svg.Svg:
    """The online agent's first turn with the exchange, from its own side."""
    env, key = Yuxi(small.BOARD, CARDS, exchange=True), jax.random.key(seed)
    agent, step = plyzero.make_agent("online", env), jax.jit(env.step)
    state = jax.jit(env.init)(key)
    player, before, pending = int(state.current_player), state, []
    frames: list[tuple[str, str]] = [("The deal", env.render(state, player))]
    while state.current_player == player and not state.terminated:
        pending.append(int(agent.act(env, take(jax.device_get(state), np.newaxis), key)[0]))
        if not env.mid_move(state := step(state, pending[-1])):
            frames.append((env.move_text(before, pending), env.render(state, player)))
            before, pending = state, []
    return svg.contact_sheet(frames[:-1][:3], columns=3)


def agents(results: Results) -> Markdown:
    """The shipped agents' matches."""
    matches = {name: m for name, m in results["best"].items() if not name.startswith("training")}
    rows = ([*name.split(", "), counts(m), percent(stored(m))] for name, m in matches.items())
    return table(["Board", "Opponent", "Wins-draws-losses", "Score"], rows)


def stages(results: Results) -> Markdown:
    return reporting.stages(results["best"], best.STAGES)


def learning_curves(results: Results) -> Figure:
    """The runs behind the shipped agents."""
    figure = Figure(figsize=(9, 3), layout="constrained")
    titles = {"loss_policy": "Policy loss", "loss_value": "Value loss"}
    for axes, (curve, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for name, run in named(results["best"], "training, ").items():
            positions, values = np.transpose(run["curves"][curve])
            axes.plot(positions / 1e6, values, label=name)
        axes.set(xlabel="Million positions in the run", title=title)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    return figure


def _league_scores(results: Results, *words: str) -> list[float]:
    runs = results["league"].items()
    return [run["score"] for name, run in runs if set(words) <= set(name.split(", "))]


def _league_gap(results: Results, pair: Sequence[str], others: Sequence[str]) -> Estimate:
    """The first method less the second. Each seed's score is its mean over the other choice."""
    by_seed = (np.mean([_league_scores(results, one, o) for o in others], axis=0) for one in pair)
    return over_seeds(*by_seed)


def league_table(results: Results) -> Markdown:
    """Fair search against `greedy`, with intervals over seeds."""
    rows = [
        [f"{models}, {search}", percent(over_seeds(_league_scores(results, models, search)))]
        for models in league.MODELS
        for search in league.SEARCHES
    ]
    for pair, others in (league.MODELS, league.SEARCHES), (league.SEARCHES, league.MODELS):
        rows.append([" less ".join(pair), points(_league_gap(results, pair, others))])
    return table(["Training", "Score against `greedy`"], rows)


def exchange(results: Results) -> Markdown:
    """The online agent against itself without the exchange."""
    rows = []
    for board in _boards(results["online"]):
        times = results["online"][f"{board}, milliseconds"]
        spent = [interval(stored(times[kind])) for kind in ("with an exchange", "without")]
        rows.append([board, percent(stored(results["online"][f"{board}, gain"])), *spent])
    return table(["Board", "Score", "Milliseconds with an exchange to weigh", "Without"], rows)


def _robust(results: Results, held_out: str, name: str) -> Estimate:
    runs = named(results["robustness"], held_out).values()
    return over_seeds([stored(run[name]).mean for run in runs])


def robustness(results: Results) -> Markdown:
    """Intervals are over seeds."""
    rows = (
        [
            held_out,
            *(percent(_robust(results, held_out, name)) for name in ("without", "with")),
            points(_robust(results, held_out, "gap")),
            percent(_robust(results, held_out, "head_to_head")),
        ]
        for held_out in ("decks", "cards")
    )
    return table(["Held out", "Trained without", "Trained with", "Gap", "Head to head"], rows)


def seats(results: Results) -> Figure:
    """The first player's score on each board, under each rule."""
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    scores = {
        f"{board}, die to {_HOLDERS[die]}": _first_player(results, board, die)
        for board in _boards(results["balance"])
        for die in _HOLDERS
    }
    reporting.draw_intervals(axes, scores, 100)
    axes.axvline(50, color="black", linewidth=1)
    axes.set_xlabel("First player's score, %")
    return figure


def _first_player(results: Results, board: str, die: str) -> Estimate:
    return next(Estimate(*row[1:4]) for row in results["balance"][board]["seats"] if row[0] == die)


def reports(results: Results) -> Markdown:
    """What each board's balance report found, and how exactly."""
    rows = []
    for board in _boards(results["balance"]):
        found = results["balance"][board]
        widest = [max(r[3] - r[2] for r in found[name]) * 50 for name in ("seats", "decks")]
        scores = (percent(_first_player(results, board, die)) for die in _HOLDERS)
        margins = "±{:.1f}, ±{:.1f}".format(*widest)
        rows.append([board, *scores, margins, len(found["flags"]), found["minutes"]])
    dice = [f"Die to {holder}" for holder in _HOLDERS.values()]
    return table(["Board", *dice, "Widest margins: seat, deck", "Flags", "Minutes"], rows)


def cards(results: Results) -> Figure:
    """The strongest and the weakest cards on 3×3."""
    ranked = results["balance"][small.BOARD]["cards"]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    reporting.draw_intervals(axes, {r[0]: Estimate(*r[1:4]) for r in ranked[:8] + ranked[-8:]}, 100)
    axes.axvline(0, color="black", linewidth=1)
    axes.set_xlabel("Points of score over the average card")
    return figure


def _found(results: Results) -> list[tuple[Results, list[str]]]:
    raised = results["balance"]["planted"]["flags"]
    return [
        (fault, [kind for card, kind, *_ in raised if card == fault["card"]["name"]])
        for fault in balance.planted()
    ]


def planted(results: Results) -> Markdown:
    """Each planted fault, and the flags on its card."""
    rows = (
        [fault["card"]["name"], fault["slip"], fault["kind"], ", ".join(kinds) or "none"]
        for fault, kinds in _found(results)
    )
    return table(["Card", "Slip", "Planted as", "Flagged as"], rows)


def untouched(results: Results) -> Markdown:
    """The flags on the untouched cards, and what more games made of each."""
    pairs = zip(*(results["balance"][n]["flags"] for n in (small.BOARD, "more games")), strict=True)
    rows = (
        [*flag[:3], percent(Estimate(*again[2:5])), "yes" if again[5] else "no"]
        for flag, again in pairs
    )
    return table(["Card", "Flag", "Finding", "In new games", "Confirmed"], rows)


def belief(results: Results) -> Markdown:
    """Log loss for a hidden card, in nats."""
    names = "counting", "filtering", "belief", "belief less filtering"
    rows = (
        [board, zone, *(interval(stored(row[n]), ".2f") for n in names)]
        for board in _boards(results["belief"])
        for zone in ("hand", "deck")
        for row in [results["belief"][f"{board}, log loss"][zone]]
    )
    return table(["Board", "In the", *map(str.capitalize, names)], rows)


def belief_in_play(results: Results) -> Markdown:
    """The shipped 3×3 agent against itself with the filter's worlds."""
    sources = {"The belief": "belief v filter", "The true cards": "privileged v filter"}
    rows = ([name, percent(stored(results["belief"][key]))] for name, key in sources.items())
    return table(["Worlds from", "Score"], rows)


def _adapting(results: Results, name: str) -> Estimate:
    runs = named(results["adaptation"], "seed ").values()
    return over_seeds([run["against fresh"][name]["score"] for run in runs])


def adaptation(results: Results) -> Markdown:
    """Against an agent trained from nothing on the new cards. Intervals are over seeds."""
    spent = [run["evaluations"] for run in named(results["adaptation"], "seed ").values()]
    rows = []
    for name in "old", "adapted", "adapted longer":
        share = max(cost.get(name, 0) / cost["fresh"] for cost in spent)
        rows.append([name.capitalize(), f"{share:.1%}", percent(_adapting(results, name))])
    return table(["Agent", "Evaluations, as a share of the opponent's", "Score"], rows)


def adapting_the_shipped_agent(results: Results) -> Markdown:
    """Against itself as it ships."""
    matches = named(results["adaptation"], "shipped, ").items()
    rows = ([name.capitalize(), f"{m['positions']:,}", percent(stored(m))] for name, m in matches)
    return table(["The change", "Positions", "Score"], rows)


def verdicts(results: Results) -> Markdown:
    """The talk's claims and hopes, our results and the verdicts."""
    first, second, neither = (_first_player(results, small.BOARD, die) for die in _HOLDERS)
    off = [abs(score.mean - 0.5) for score in (first, second, neither)]
    slack = sum(score.high - score.mean for score in (second, neither))
    margin = min(off[0], off[2]) - off[1]
    fairest = verdict(Estimate(margin, margin - slack, margin + slack), 0)
    by_league = over_seeds(_league_scores(results, "league", "privileged"))
    gain = stored(results["online"][f"{small.BOARD}, gain"])
    gaps = {held_out: _robust(results, held_out, "gap") for held_out in ("decks", "cards")}
    caught = sum(fault["kind"] in kinds for fault, kinds in _found(results))
    better = stored(results["belief"][f"{small.BOARD}, log loss"]["hand"]["belief less filtering"])
    adapted = _adapting(results, "adapted")
    rows = [
        [
            "On 3×3 the first player is ahead without the bonus",
            f"Scores {percent(neither)} with no die, and {percent(first)} with it",
            verdict(neither, 0.5),
        ],
        [
            "On 3×3 the second player needs the bonus",
            f"The first player then scores {percent(second)}, "
            f"{100 * off[1]:.1f} points from even, against {100 * off[2]:.1f} with no die",
            fairest,
        ],
        [
            "A league with a model for each deck learns the game",
            f"{percent(by_league)} against `greedy`",
            verdict(by_league, 0.5),
        ],
        [
            "Choosing the exchange by value helps an agent that never trained with it",
            f"{percent(gain)} against the same agent without it, on 3×3",
            verdict(gain, 0.5),
        ],
        *(
            [
                f"The agent copes with {held_out} that it never saw (within 5 points)",
                f"{points(gap)} against `greedy`, but "
                f"{percent(_robust(results, held_out, 'head_to_head'))} against one that saw them",
                verdict(gap, -0.05),
            ]
            for held_out, gap in gaps.items()
        ),
        [
            "Self-play finds faults of design",
            f"{caught} of {len(balance.planted())} planted faults flagged as what they were",
            "Reproduced" if 2 * caught > len(balance.planted()) else "Not shown",
        ],
        [
            "Future work: predict the hand and the deck",
            f"Log loss {interval(better, '+.2f')} against filtering; "
            f"{percent(stored(results['belief']['belief v filter']))} in play",
            "Done" if better.high < 0 else "Not shown",
        ],
        [
            "Future work: adapt to new cards automatically (to within 2 points of level)",
            f"{percent(adapted)} against five times the training from nothing",
            "Done" if adapted.low > 0.48 else "Falls short",
        ],
        ["Win rates against players online", "No players", "Cannot be repeated"],
    ]
    return table(["The talk", "Ours", "Verdict"], rows)


def _boards(part: Results) -> list[str]:
    return sorted({name[:3] for name in part if name[0].isdigit()})
