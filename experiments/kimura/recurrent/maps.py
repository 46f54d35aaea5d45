"""Twelve path-finding and twelve chase maps.

`R` is Red infantry, `B` is Blue infantry that one blow destroys, and `#` is a wall. Red succeeds
only by destroying Blue. Under each map is the number of turns that Red gets: one more than its
fastest win needs. On a chase map neither Red unit could win alone.
"""

from typing import NamedTuple

from envs_jax.tactics import maps, units

SIZE = 6
_PATH = """
R..#.B  ..#...  ...R..  R.#...  .#..B.  ....#B
...#..  R.#.#.  .####.  ..#.#.  .#.###  .##.#.
...#..  ..#.#.  .#B.#.  ..#.#B  .#....  .#R.#.
...#..  ....#.  .##.#.  .##.##  .####.  .####.
......  .####.  .#..#.  ......  ..R...  ......
......  ...#B.  .#....  #.##.#  ..#...  .#.#.#
5       6       5       6       5       7

R.....  ..#..B  .R....  .R...#  ..R...  R.#.B.
..###.  ..#.##  .#.##.  .###.#  .#####  ..#...
..#B#.  R.#...  .#..#.  ...#..  ...#B.  ..##.#
..#.#.  ..###.  .####.  ####.#  ##.##.  ......
###.#.  ......  ..#B#.  B#...#  ......  .#..#.
......  .#..#.  #.#...  ...#..  ..#...  ......
6       6       5       5       6       5
"""
_CHASE = """
RR....  R.....  R.....  ##....  ....##  ......
.####.  R.....  R####.  ...##.  R##.##  .##.#.
.####.  .####.  ......  .####B  R##...  R##.#B
.####.  .####.  .####.  R###..  .####.  R##.#.
.####.  ......  .####.  R#...#  .####B  .##.#.
.....B  .....B  .....B  ...###  ......  ......
4       4       4       4       4       4

...###  RR...#  ..B...  #....#  B.....  .RR...
.#....  .###.#  .####.  ..##..  .##.#.  ..###.
R####.  .###..  .#....  R####.  .##.#.  #.###.
R####B  .####.  .#.###  R####B  ....#.  #.###.
....#.  ..###.  .#...#  ..##..  .####R  ..###.
###...  #....B  ..RR.#  #....#  .....R  ....B.
4       4       4       4       4       4
"""
_TEAM_AND_HP = {"R": (0, 10), "B": (1, 5)}
# Above any lead, so that the turn limit is always a draw.
_HP_THRESHOLD = 99


class Problem(NamedTuple):
    """One map, as a picture."""

    group: str
    rows: tuple[str, ...]
    red_turns: int

    @property
    def longest_episode(self) -> int:
        """The most moves that Red can make."""
        return self.red_turns * "".join(self.rows).count("R")

    def text(self) -> str:
        """The text of its `.tbsmap`."""
        rows = ["#" * (SIZE + 2), *(f"#{row}#" for row in self.rows), "#" * (SIZE + 2)]
        terrain = tuple(tuple(units.WALL if c == "#" else units.PLAIN for c in row) for row in rows)
        pieces = tuple(
            maps.Unit(x, y, units.INFANTRY, *_TEAM_AND_HP[c], acted=False)
            for y, row in enumerate(rows)
            for x, c in enumerate(row)
            if c in _TEAM_AND_HP
        )
        return maps.format_map(maps.Map(terrain, pieces, 2 * self.red_turns - 1, _HP_THRESHOLD))


def _read(group: str, pictures: str) -> list[Problem]:
    return [
        Problem(group, tuple(rows), int(turns))
        for band in pictures.strip().split("\n\n")
        for *rows, turns in zip(*map(str.split, band.splitlines()), strict=True)
    ]


PROBLEMS = (*_read("path", _PATH), *_read("chase", _CHASE))
