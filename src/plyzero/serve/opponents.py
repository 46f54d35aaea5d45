"""The agents that a page offers: the user's own, the shipped one at each level, and baselines."""

import dataclasses
import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from envs_jax.inputs import InputError, PathLike, suggest
from plyzero import kits
from plyzero.agents import pretrained
from plyzero.agents.specs import make_agent, player_names, split
from plyzero.search import SearchConfig
from plyzero.serve.pages import Page
from plyzero.store.agents import read_agent

#: A network chooses among the moves within this share of a win of its best, so that games differ.
VARIETY = 0.05


@dataclasses.dataclass(frozen=True)
class Opponent:
    """The page never sees `spec`, which may hold a path or a command."""

    name: str
    spec: PathLike
    about: str = ""
    #: Which weights it has. Results are counted apart for each.
    edition: str = ""
    #: The share of its moves that it makes at random.
    slips: float = 0.0


_UNSEARCHED = f"{pretrained.NAME}:sims=0,sample=true"
LEVELS = (
    Opponent(
        f"{pretrained.NAME} (easy)",
        _UNSEARCHED,
        "Plays by instinct, and makes one move in three at random. Start here.",
        slips=1 / 3,
    ),
    Opponent(
        f"{pretrained.NAME} (medium)", _UNSEARCHED, "Plays by instinct, and never looks ahead."
    ),
    Opponent(
        pretrained.NAME,
        f"{pretrained.NAME}:variety={VARIETY}",
        "Hard. The shipped agent as it usually plays, varied among moves that are about as good.",
    ),
    Opponent(
        f"{pretrained.NAME} (expert)",
        f"{pretrained.NAME}:sims=256,variety={VARIETY}",
        "Searches 256 positions for each decision, and so takes longer.",
    ),
)


class Opponents(dict[str, dict[str, Opponent]]):
    """Each page's opponents by name, the user's own first."""

    def __init__(self, pages: Mapping[str, Page], agents: Sequence[PathLike]) -> None:
        super().__init__({game: {} for game in pages})
        self._pages = pages
        for spec in agents:
            self._add(spec)
        for game, page in pages.items():
            for opponent in _usual(page):
                self[game].setdefault(opponent.name, opponent)

    def _add(self, given: PathLike) -> None:
        source, options = split(given)
        name, edition, spec = source.lower(), "", os.fspath(given).strip()
        games = [game for game, page in self._pages.items() if name in player_names(page.family)]
        if copy := None if games else self._copy(source):
            header = read_agent(copy).header
            games = [game for game, page in self._pages.items() if page.family == header["family"]]
            if not games:
                raise InputError(f"{source}: plays {header['family']}; name that game with --game")
            step = f"step {header['progress']['step']}, " if "progress" in header else ""
            name, edition = Path(os.path.abspath(source)).name, step + _digest([copy])
        for game in games:  # Refuses now what would fail at its first move.
            if (copy or options) and (sample := self._pages[game].sample()):
                make_agent(given, sample).close()
        shipped = not copy and name == pretrained.NAME
        if copy:
            spec = f"{copy}{spec.removeprefix(source) if options else ''}"
        if (copy or shipped) and "variety" not in options:
            spec = f"{spec.rstrip(',: ')}{',' if options else ':'}variety={VARIETY}"
        # Text may be a path or a command, unless it is a choice of the search's.
        safe = {
            k: v for k, v in options.items() if not isinstance(v, str) or hasattr(SearchConfig, k)
        }
        if shown := [f"{k}={v}".lower() for k, v in safe.items()]:
            name = f"{name}:{','.join(shown)}"
        for game in games:
            page = self._pages[game]
            # Two folders may have one name, and a folder may have that of a shipped player.
            taken = [*self[game], *page.players, *(level.name for level in LEVELS)]
            if name in taken and os.fspath(given).strip().lower() == name and not copy:
                continue
            copies = (f"{name} ({n})" if n > 1 else name for n in range(1, len(taken) + 2))
            free = next(copy for copy in copies if copy not in taken)
            weights = _shipped_edition(page.family) if shipped else edition
            self[game][free] = Opponent(free, spec, "Named when the server started.", weights)

    def _copy(self, source: str) -> Path:
        """A run may go on training, or be moved, before its agent is first asked for a move."""
        if not Path(source).expanduser().exists():
            known = dict.fromkeys(n for p in self._pages.values() for n in player_names(p.family))
            hint = suggest(source, known)
            raise InputError(f"{source!r} is neither a run folder nor an agent; {hint}")
        folder = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(shutil.copy(read_agent(source).path, folder))


def _usual(page: Page) -> Iterable[Opponent]:
    if pretrained.ships_for(page.family):
        edition = _shipped_edition(page.family)
        yield from (dataclasses.replace(level, edition=edition) for level in LEVELS)
    yield from (Opponent(name, name, about) for name, about in page.players.items())


def _shipped_edition(family: str) -> str:
    """A later release may ship other weights under the same name."""
    folder = kits.weights_folder(family)
    return _digest(sorted(folder.glob(f"{family}*.safetensors")) if folder else ())


def _digest(files: Iterable[Path]) -> str:
    return "weights " + hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:6]
