"""The agents' results against people."""

import collections
import hashlib
import json
from collections.abc import Mapping, Sequence

import numpy as np

from plyzero.arena import statistics
from plyzero.serve.database import Database, Tally
from plyzero.serve.messages import Json
from plyzero.serve.pages import Page


def results(database: Database, pages: Mapping[str, Page]) -> list[Json]:
    """A row for each agent under each set of rules, with aided games apart."""
    tallies = [tally for tally in database.tallies() if tally.game in pages]
    variants = _variants(tallies, pages)
    return [
        {name: getattr(tally, name) for name in ("game", "board", "opponent", "edition")}
        | {"assisted": bool(tally.assisted), "variant": variants[tally[:3]]}
        | {"games": len(tally.scores), "unfinished": tally.unfinished, "length": tally.length}
        | _outcomes(tally, pages[tally.game])
        for tally in tallies
    ]


def _variants(tallies: Sequence[Tally], pages: Mapping[str, Page]) -> dict[tuple, str]:
    """Names each set of rules. Two that would read alike, as after an edit, gain a digest."""
    names = {t[:3]: pages[t.game].variant(json.loads(t.rules)) for t in tallies}
    uses = collections.Counter((game, board, name) for (game, board, _), name in names.items())
    for (game, board, rules), name in names.items():
        if uses[game, board, name] > 1:
            version = f"version {hashlib.sha256(rules.encode()).hexdigest()[:6]}"
            names[game, board, rules] = f"{name}, {version}" if name else version
    return names


def _outcomes(tally: Tally, page: Page) -> Json:
    if page.has_winner:
        return _wins(tally.scores)
    return _returns([page.reward_unit * reward for reward in tally.rewards])


def _wins(scores: Sequence[float]) -> Json:
    """The agent's, with Clopper and Pearson's 95% interval. The scores are people's."""
    rate = statistics.exact_share(np.equal(scores, 0))._asdict() if scores else None
    return {"win_rate": rate, "tally": [scores.count(score) for score in (0, 0.5, 1)]}


def _returns(rewards: Sequence[float]) -> Json:
    """People's mean return, with Student's 95% interval once there are two games."""
    if len(rewards) < 2:
        return {"mean_return": {"mean": rewards[0]} if rewards else None}
    return {"mean_return": statistics.mean(rewards)._asdict()}
