"""The tables of the search for play."""

from experiments.tables.cells import Read, Rows, named, score

_FILE = "search/results.json"


def search_matches(read: Read) -> Rows:
    yield "Game", "Simulations", "Variant", "Opponent", "Games", "Score", "Milliseconds a move"
    for name, match in reversed(named(read(_FILE), "match, ").items()):
        game, sims, variant = name.split(", ")
        times = "{:.1f} against {:.1f}".format(*match["milliseconds"])
        yield f"`{game}`", sims, variant, match["opponent"], match["games"], score(match), times


def search_problems(read: Read) -> Rows:
    yield "Search", "Simulations", "Games a problem", "Our problems solved", "Milliseconds a move"
    for name, found in reversed(named(read(_FILE), "problems, ").items()):
        sims, variant = name.split(", ")
        solved = f"{found['solved']} of {found['total']}"
        yield variant, f"{int(sims):,}", found["games"], solved, f"{found['milliseconds']:.1f}"
