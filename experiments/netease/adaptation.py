"""Adapting an agent to changed cards, against training on them from nothing.

`python -m experiments.netease.adaptation cpu --out runs/again`
"""

import functools
import tempfile
from pathlib import Path

import numpy as np

import plyzero
from envs_jax.yuxi import Yuxi, editions, writing
from experiments import study as studies
from experiments.netease import CARDS, PAPER, card_files, robustness, small
from experiments.recording import Results
from plyzero.store.runs import RunFolder

_TRAPS, _REPLACED = 24, 3
#: Chosen in trials with seed 1, which is therefore not reported.
_ADAPTING = {
    "search.value_scale": 3,
    "selfplay.td_lambda": 0.5,
    "learner": {
        "learning_rate": 16e-3,
        "decay_updates": 150,
        "weight_decay": 0.3,
        "window": 1,
        "auxiliary_weight": 60,
    },
}
# Short of a fifth, since the evaluations of a position vary a little.
_FIFTH = 0.192


def changed_cards() -> dict[str, writing.Fields]:
    """The commonest roles become traps, the next few give way to new cards, and all are reversed.

    The network reads what a card does, so a changed number alone would not hurt it. A trap prints
    more points, and then feeds the enemy in a way that no other card does.
    """
    env, cards = Yuxi(small.BOARD, CARDS), card_files.published()
    commonest = np.argsort(-env.tables.copies.sum(axis=1, dtype=int), kind="stable")
    roles = [env.cards[n].name for n in commonest[: len(env.cards)]]
    roles = [name for name in roles if cards[name]["kind"] == "role"]
    for name in roles[:_TRAPS]:
        trap = {"period": 1, "effects": ["timer: cross enemy, boost 2"]}
        cards[name] |= {"points": cards[name]["points"] + 3, **trap}
    for number, name in enumerate(roles[_TRAPS : _TRAPS + _REPLACED], 1):
        del cards[name]
        new = {"name": f"Newcomer {number}", "points": number, "period": 1}
        cards[str(new["name"])] = new | {"effects": ["timer: line enemy, damage 1"]}
    return dict(reversed(cards.items()))


def weakened_cards() -> dict[str, writing.Fields]:
    """Three of the strongest cards lose up to two points, as a designer might try."""
    cards = card_files.published()
    for name in "Temple Lion Cub", "Taotie the Devourer", "Sword Saint Lan":
        cards[name] |= {"points": max(cards[name]["points"] - 2, 1)}
    return cards


def _adapt_shipped(cards: dict[str, writing.Fields], size: small.Size) -> Results:
    """`yuxi adapt pretrained` with its default options, against the agent as it ships."""
    with tempfile.TemporaryDirectory() as folder:
        file = card_files.write(Path(folder, "cards.toml"), cards)
        run = RunFolder(Path(folder, "run"))
        plyzero.yuxi.adapt("pretrained", file, steps=size.steps // 3, out=run)
        env = Yuxi(small.BOARD, **run.game_options())
        new, old = (plyzero.load_agent(agent, env, sims=0) for agent in (run, "pretrained"))
        positions = run.metrics()[-1]["positions"]
    return studies.play(env, new, old, 2 * size.games) | {"positions": positions}


def _small_steps(config: plyzero.TrainConfig) -> Results:
    """A quarter of the games a step, half the batch, and a replay of 16 such steps."""
    games = config.selfplay.games // 4
    learner = {"batch": config.learner.batch // 2, "replay": 16 * games * config.selfplay.chunk}
    return {"selfplay.games": games, "learner": learner}


def main(size: studies.SizeName, /, out: studies.Out = None) -> None:
    """Writes `adaptation.json`. The old agents are those of `robustness` that saw everything."""
    chosen, study = small.SIZES[size], PAPER.study("adaptation", size, out)
    config = PAPER.pinned(chosen.options)
    brief = PAPER.pinned(chosen.options, _ADAPTING, _small_steps(config))

    def adapt(old: RunFolder, seed: int, fifths: int) -> RunFolder:
        games = fifths * _FIFTH * chosen.steps * config.selfplay.games
        steps = max(int(games / brief.selfplay.games), 1)
        run = RunFolder(study.runs / f"adapted-{seed}-{fifths}")
        if not run.path.exists():
            cards = card_files.write(study.runs / "cards.toml", changed_cards())
            plyzero.yuxi.adapt(old, cards, config=brief, steps=steps, seed=seed, out=run)
        elif left := steps - run.checkpoint_step():
            plyzero.train(resume=run, steps=left)
        return run

    def compare(seed: int) -> Results:
        study.check_runs()
        old = robustness.train(size, out, "nothing", seed)
        runs = {"adapted": adapt(old, seed, 1), "adapted longer": adapt(old, seed, 2)}
        # All train on the same decks, and are tested on them.
        env = Yuxi(small.BOARD, **runs["adapted"].game_options())
        fresh = study.train(f"fresh-{seed}", env, config, chosen.steps, seed=seed)
        load = functools.partial(plyzero.load_agent, env=env, sims=0)
        changes = editions.compare(Yuxi(small.BOARD, CARDS).cards, env.cards)
        return {
            "changes": {what: len(names) for what, names in changes._asdict().items()},
            "against fresh": {
                name: studies.play(env, load(run), load(fresh), chosen.games)
                for name, run in ({"old": old} | runs).items()
            },
            "evaluations": {
                name: run.metrics()[-1]["evaluations"]
                for name, run in (runs | {"fresh": fresh}).items()
            },
        }

    for seed in chosen.seeds:
        study.measure(f"seed {seed + 1}", compare, seed + 1)
    for name, cards in {"three cards": weakened_cards(), "traps": changed_cards()}.items():
        study.measure(f"shipped, {name}", _adapt_shipped, cards, chosen)


if __name__ == "__main__":
    studies.command(main)
