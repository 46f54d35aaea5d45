"""The tables of how quickly the presets learn."""

from experiments.learning.against_release import GAMES
from experiments.reporting import stored
from experiments.tables.cells import Read, Rows, interval, named, percent, score
from plyzero.arena import statistics


def against_release(read: Read) -> Rows:
    yield "Game", "Games a seed", "Score", "Each seed", "Positions, in thousands"
    for game in GAMES:
        if matches := list(named(read("learning/against_release.json"), f"{game}, ").values()):
            mean = statistics.over_seeds([stored(match) for match in matches])
            each = "; ".join(f"{match['score']:.1%}" for match in matches)
            ours, theirs = (
                sum(match[side]["positions"] for match in matches) / len(matches) / 1000
                for side in ("ours", "release")
            )
            positions = f"{ours:.0f} against {theirs:.0f}"
            yield f"`{game}`", f"{matches[0]['games']:,}", percent(mean), each, positions


def xiangqi_methods(read: Read) -> Rows:
    return _ablation(read, "xiangqi")


def tactics_methods(read: Read) -> Rows:
    return _ablation(read, "tactics")


def _ablation(read: Read, name: str) -> Rows:
    yield "Arm", "Seeds", "Steps", "Score", "Difference, in points"
    for arm, row in read(f"learning/{name}/table.csv").items():
        ends = [row[f"score_difference{end}"] for end in ("", "_low", "_high")]
        difference = interval([100 * float(x) for x in ends], "+.1f") if all(ends) else ""
        yield arm, row["seeds"], row["steps"], score(row), difference
