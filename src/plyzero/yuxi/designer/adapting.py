"""Going on with an agent's training after its cards have changed."""

import itertools
import math
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from envs_jax.inputs import InputError, PathLike
from envs_jax.yuxi import Yuxi, editions, files, writing
from envs_jax.yuxi.cards import Card, Deck
from plyzero.agents import pretrained
from plyzero.store import Run
from plyzero.store.agents import StoredAgent, read_agent
from plyzero.store.runs import RunFolder, path_for_run
from plyzero.training.api import train
from plyzero.training.config import Changes, ConfigLike, algorithm_implied

#: Ends the name of a deck that was made to practise changed cards.
PRACTICE = " (practice)"
_MIRROR_DESCENT = {
    "algorithm": {"td_lambda": 0.65, "entropy_weight": 0.02},
    "selfplay": {"games": 128},
    "learner": {
        "batch": 256,
        "learning_rate": 1.5e-3,
        "decay_updates": 1000,
        "averaging": 0.995,
        "value_weight": 5,
        "auxiliary_weight": 15,
    },
    "evaluation": {"every": 200},
}
# The old policy is sure of moves that are now wrong, so search trusts values far more than usual.
# Small steps and a short replay let it change its mind many times.
_ALPHAZERO = {
    "search": {
        "rule": "gumbel",
        "sims": 8,
        "considered": 4,
        "value_scale": 6,
        "rescale_values": False,
    },
    "selfplay": {"games": 32},
    "learner": {
        "optimizer": "muon",
        "learning_rate": 4e-3,
        "weight_decay": 0.3,
        "warmup_updates": 20,
        "decay_updates": 2000,
        "batch": 64,
        "reuse": 2,
        "replay": 3000,
        "window": 1,
        "averaging": 0.99,
        "value_weight": 5,
        "auxiliary_weight": 60,
    },
    "evaluation": {"every": 200},
}


def adapt(
    agent: PathLike,
    cards: PathLike,
    *,
    decks: PathLike | None = None,
    board: str | None = None,
    config: ConfigLike | Sequence[ConfigLike] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    progress: bool = True,
) -> Run:
    """Goes on training an agent with a changed card file, in a new run.

    Args:
      agent: A run, an agent file or `pretrained`.
      cards: The new card file. Cards may be edited, added, removed and reordered.
      decks: A deck file for the new cards. The default is the agent's decks, fitted to them.
      board: `3x3`, `4x4` or `6x4`. The default is the run's board, or else `3x3`.
      config: Changes to the options of training, as for `train`.
      minutes: How long to train. The default is 10.
      steps: How many steps to train, in place of `minutes`.
      seed: Fixes the run. The default is 0.
      out: A new or empty folder. The default is a new one under `runs/`.
      progress: Whether to show progress on standard error.
    """
    if out is not None:
        path_for_run(out, "", "choose a new folder, or go on with plyzero train --resume")
    new = files.read_cards(cards)
    old, rules = _trained_on(agent, board)
    stored = read_agent(pretrained.locate(agent, old))
    stored.fit(old)
    if decks is None:
        usual = [deck for deck in old.decks if not deck.name.endswith(PRACTICE)]
        usual = list(editions.refit(usual or old.decks, old.cards, new))
    else:
        usual = list(files.read_decks(decks, new, old.board))
    changes = editions.compare(old.cards, new)
    practice = practice_decks(usual, new, {*changes.edited, *changes.added})
    algorithm, options = _method(stored, config)

    with tempfile.TemporaryDirectory() as folder:  # The run keeps its own copy.
        file = Path(folder, "decks.toml")
        file.write_text(writing.deck_file({old.board.name: usual + practice}, new), "utf-8")
        return train(
            f"yuxi-{old.board.name}",
            env=rules | {"cards": os.fspath(cards), "decks": file},
            algorithm=algorithm,
            config=[options, config],
            init_from=agent,
            minutes=minutes,
            steps=steps,
            seed=seed,
            out=out,
            progress=progress,
        )


def _method(agent: StoredAgent, changes: Changes) -> tuple[str, Changes]:
    """The algorithm that trained the agent, unless the changes ask for another, and its options."""
    asked = algorithm_implied(changes)
    if asked.searches if asked else not agent.learned_by_mirror_descent:
        return "alphazero", [{"search": agent.header.get("search", {})}, _ALPHAZERO]
    return "mirror_descent", _MIRROR_DESCENT


def practice_decks(decks: Sequence[Deck], cards: Sequence[Card], changed: set[str]) -> list[Deck]:
    """A twin of each deck with changed cards swapped in, so that most games show some."""
    wanted = [number for number, card in enumerate(cards) if card.name in changed]
    decks = decks[: files.MAX_DECKS - len(decks)]
    if not wanted or not decks:
        return []
    size = len(decks[0].cards)
    each = min(max(math.ceil(len(wanted) / len(decks)), 2), len(wanted), size)
    rng, supply, twins = np.random.default_rng(0), itertools.cycle(wanted), []
    for number, deck in enumerate(decks, 1):
        given = list(itertools.islice(supply, each))
        missing = [card for card in given if card not in deck.cards]
        places = rng.permutation([n for n, card in enumerate(deck.cards) if card not in given])
        swaps = dict(zip(places.tolist(), missing, strict=False))
        contents = sorted(swaps.get(n, card) for n, card in enumerate(deck.cards))
        twins.append(Deck(f"{number}. {deck.name[:40]}{PRACTICE}", tuple(contents)))
    taken = {deck.name for deck in decks}
    return [twin for twin in twins if twin.name not in taken]


def _trained_on(agent: PathLike, board: str | None) -> tuple[Yuxi, dict[str, Any]]:
    """The agent's game, and its options other than files. Only a run folder records them."""
    options: dict[str, Any] = {}
    if (folder := RunFolder(agent)).path.is_dir() and agent != pretrained.NAME:
        manifest = folder.manifest()
        if manifest["family"] != Yuxi.family:
            raise InputError(f"{agent}: this agent plays {manifest['family']}, not yuxi")
        options = {"cards": files.FIRST_EDITION} | folder.game_options()  # Only old runs name none.
        own = str(manifest["game"] or "").lower().removeprefix("yuxi-")
        if board and own != board:
            options.pop("decks", None)  # They may be for its own board alone.
        board = board or own
    rules = {name: value for name, value in options.items() if name not in ("cards", "decks")}
    env = Yuxi(board or "3x3")
    cards = files.read_cards(options.get("cards"))
    if "decks" in options:
        return env.with_decks(files.read_decks(options["decks"], cards, env.board), cards), rules
    return env.with_decks(editions.refit(env.decks, env.cards, cards), cards), rules
