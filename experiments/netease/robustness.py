"""How much an agent loses with decks, or cards, that were held out of its training.

`python -m experiments.netease.robustness cpu --out runs/again`
"""

from pathlib import Path

import numpy as np

import plyzero
from envs_jax.yuxi import Yuxi, editions
from experiments import study as studies
from experiments.netease import CARDS, PAPER, small
from experiments.recording import Results
from plyzero.arena import statistics
from plyzero.store.runs import RunFolder


def games() -> dict[str, tuple[Yuxi, Yuxi]]:
    """For each thing that is held out, the game to train on and the game to test on.

    Every fifth card by name is held out. In training the most alike takes its place, and the test
    uses the quarter of the decks that hold the most of them.
    """
    env = Yuxi(small.BOARD, CARDS)
    known, unknown = small.split_decks(env)
    held = set(sorted(card.name for card in env.cards)[::5])
    kept = [card for card in env.cards if card.name not in held]
    richest = sorted(env.decks, key=lambda d: -sum(env.cards[n].name in held for n in d.cards))
    return {
        "nothing": (env, env),
        "decks": (env.with_decks(known), env.with_decks(unknown)),
        "cards": (
            env.with_decks(editions.refit(env.decks, env.cards, kept), kept),
            env.with_decks(richest[: len(unknown)]),
        ),
    }


def scores_by_deal(env: Yuxi, agent: plyzero.Agent, games: int) -> np.ndarray:
    """The mean score of each pair of games against `greedy`. Every agent gets the same deals."""
    played = plyzero.match(env, agent, "greedy", games=games, seed=studies.MATCH_SEED).games
    return np.reshape([game.score for game in played], (-1, 2)).mean(axis=1)


def train(size: studies.SizeName, out: Path | None, held_out: str, seed: int) -> RunFolder:
    """Trains one agent, as far as is still needed."""
    chosen, study = small.SIZES[size], PAPER.study("robustness", size, out)
    env, config = games()[held_out][0], PAPER.pinned(chosen.options)
    return study.train(f"without-{held_out}-{seed}", env, config, chosen.steps, seed=seed)


def main(size: studies.SizeName, /, out: studies.Out = None) -> None:
    """Writes `robustness.json`."""
    chosen, study = small.SIZES[size], PAPER.study("robustness", size, out)

    def compare(held_out: str, seed: int) -> Results:
        # The policy plays alone, since a search would sample worlds from the held-out decks.
        trained_on, env = games()[held_out]
        runs = train(size, out, held_out, seed), train(size, out, "nothing", seed)
        without, with_them = (plyzero.load_agent(run, env, sims=0) for run in runs)
        scores = [scores_by_deal(env, agent, chosen.games) for agent in (without, with_them)]
        seen = {trained_on.cards[n].name for deck in trained_on.decks for n in deck.cards}
        unseen = [env.cards[n].name not in seen for deck in env.decks for n in deck.cards]
        return {
            "without": statistics.mean(scores[0]).to_dict(),
            "with": statistics.mean(scores[1]).to_dict(),
            "gap": statistics.mean(scores[0] - scores[1]).to_dict(),
            "head_to_head": studies.play(env, without, with_them, chosen.games),
            "unseen_share_of_cards": round(sum(unseen) / len(unseen), 3),
            "training": studies.history(runs[0]),
        }

    for seed in chosen.seeds:
        for held_out in "decks", "cards":
            study.measure(f"{held_out}, seed {seed}", compare, held_out, seed)


if __name__ == "__main__":
    studies.command(main)
