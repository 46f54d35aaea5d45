"""Adapting an agent to changed cards, against training on them from nothing.

`python -m experiments.netease.adaptation cpu --out runs/again`
"""

from pathlib import Path
from typing import Any

import numpy as np

import plyzero
from envs_jax.yuxi import Yuxi, editions
from experiments import study as studies
from experiments.netease import PAPER, card_files, robustness, small
from plyzero.store.runs import RunFolder

_TRAPS, _REPLACED = 24, 3
#: Chosen from 23 trials with seed 1, which is therefore not reported.
_ADAPTING = {
    "search.value_scale": 6,
    "selfplay.games": 32,
    "learner": {
        "learning_rate": 4e-3,
        "weight_decay": 0.3,
        "batch": 64,
        "replay": 3000,
        "averaging": 0.99,
        "auxiliary_weight": 60,
    },
}
# Short of a fifth, since the evaluations of a position vary a little.
_SHARE = 0.192


def changed_cards() -> dict[str, dict[str, Any]]:
    """The commonest roles become traps, the next few give way to new cards, and all are reversed.

    The network reads what a card does, so a changed number alone would not hurt it. A trap prints
    more points, and then feeds the enemy in a way that no shipped card does.
    """
    env, cards = Yuxi(small.BOARD), card_files.shipped()
    commonest = np.argsort(-env.tables.copies.sum(axis=1, dtype=int), kind="stable")
    roles = [env.cards[n].name for n in commonest[: len(env.cards)]]
    roles = [name for name in roles if cards[name].get("kind", "role") == "role"]
    for name in roles[:_TRAPS]:
        cards[name] |= {
            "points": cards[name]["points"] + 3,
            "period": 1,
            "effects": ["timer: cross enemy, boost 2"],
        }
    for number, name in enumerate(roles[_TRAPS : _TRAPS + _REPLACED], 1):
        del cards[name]
        new = {"name": f"Newcomer {number}", "points": number, "period": 1}
        cards[str(new["name"])] = new | {"effects": ["timer: line enemy, damage 1"]}
    return dict(reversed(cards.items()))


def main(size: studies.SizeName, /, out: Path | None = None) -> None:
    """Writes `adaptation.json`. The old agents are those of `robustness` that saw everything.

    Args:
      size: How much to do.
      out: A folder for the runs and the figures.
    """
    chosen, study = small.SIZES[size], PAPER.study("adaptation", size, out)

    def compare(seed: int) -> dict[str, Any]:
        study.check_runs()
        cards = card_files.write(study.runs / "cards.toml", changed_cards())
        old, adapted = robustness.train(size, out, "nothing", seed), study.runs / f"adapted-{seed}"
        config, brief = PAPER.pinned(chosen.options), PAPER.pinned(_ADAPTING, chosen.options)
        steps = max(int(_SHARE * chosen.steps * config.selfplay.games / brief.selfplay.games), 1)
        run = RunFolder(adapted)
        if not adapted.exists():
            plyzero.yuxi.adapt(old, cards, config=brief, steps=steps, seed=seed, out=adapted)
        elif left := steps - run.checkpoint_step():
            plyzero.train(resume=run, steps=left)
        # Both train on the same decks, and are tested on them.
        env = Yuxi(small.BOARD, **run.game_options())
        fresh = study.train(f"fresh-{seed}", env, config, chosen.steps, seed=seed)
        was, now, anew = (plyzero.load_agent(r, env, sims=0) for r in (old, run, fresh))
        changes = editions.compare(Yuxi(small.BOARD).cards, env.cards)
        return {
            "changes": {what: len(names) for what, names in changes._asdict().items()},
            "old_v_fresh": studies.play(env, was, anew, chosen.games),
            "adapted_v_fresh": studies.play(env, now, anew, chosen.games),
            "evaluations": {
                "adapted": run.metrics()[-1]["evaluations"],
                "fresh": fresh.metrics()[-1]["evaluations"],
            },
        }

    for seed in chosen.seeds:
        study.figures(f"seed {seed + 1}", compare, seed + 1)


if __name__ == "__main__":
    studies.command(main)
