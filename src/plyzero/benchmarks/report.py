"""A benchmark's results as a table, a plot and JSON."""

import dataclasses
import io
from typing import TYPE_CHECKING, Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from plyzero.common import figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLES = {
    "steps": "Steps a second, with the mask and the observation",
    "search": "Simulations a second, with no network",
    "selfplay": "Self-play positions a second",
    "learner": "Learner samples a second",
}


class Row(NamedTuple):
    """One case at one batch size. The interval is 95%, over the rounds."""

    measure: str
    game: str
    system: str
    batch: int
    per_second: float
    per_second_low: float
    per_second_high: float
    compile_seconds: float
    peak_bytes: int | None  # None for a peer outside XLA
    setup: str  # how its process was set up: for a peer, the quickest way of those tried


@dataclasses.dataclass(frozen=True)
class BenchResult:
    """What `bench` measured, and where. Printing it gives a table."""

    rows: tuple[Row, ...]
    rounds: int
    seed: int
    missing_peers: tuple[str, ...]
    #: By game: the options of the `network` and of the `search`.
    settings: dict[str, dict[str, Any]]
    versions: dict[str, str]
    hardware: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """Everything, for JSON."""
        return vars(self) | {"rows": [row._asdict() for row in self.rows]}

    def __str__(self) -> str:
        console = Console(file=(text := io.StringIO()), width=160, color_system=None)
        console.out(self._machine())
        for game, options in self.settings.items():
            text_of = "{blocks} x {channels} channels in {precision}, {sims} {rule} simulations"
            console.out(f"{game}: {text_of.format(**options['network'], **options['search'])}")
        for measure, rows in self._by_measure().items():
            numeric = "Batch", "Per second", "95% interval", "Compile or load, s", "Peak, MiB"
            headings = (Column(name, justify="right") for name in numeric)
            table = Table("Game", "System", "Setup", *headings, box=box.MARKDOWN, show_edge=False)
            for row in rows:
                table.add_row(
                    Text(row.game),
                    row.system,
                    row.setup,
                    f"{row.batch:,}",
                    f"{row.per_second:,.0f}",
                    f"{row.per_second_low:,.0f} to {row.per_second_high:,.0f}",
                    "" if row.peak_bytes is None else f"{row.compile_seconds:.1f}",
                    "" if row.peak_bytes is None else f"{row.peak_bytes / 2**20:,.2f}",
                )
            console.out(f"\n{_TITLES[measure]}")
            console.print(table)
        if self.missing_peers:
            console.out(
                f"\nNot installed or not working, so not measured: {', '.join(self.missing_peers)}"
            )
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def plot(self) -> "Figure":
        """A matplotlib figure with a column for each measure: speed, memory and compile time."""
        from matplotlib.ticker import LogLocator, NullFormatter  # It is slow to import.

        groups = self._by_measure()
        figure = figures.new(max(3.7 * len(groups), 7), 8)
        figure.suptitle(self._machine(), fontsize="medium")
        panels = figure.subplots(
            3, len(groups), sharex="col", squeeze=False, height_ratios=(2, 1, 1)
        )
        lines = list(dict.fromkeys((row.game, row.system) for row in self.rows))
        games = list(dict.fromkeys(game for game, _ in lines))
        legend = {}
        for (speed, memory, compiling), (measure, rows) in zip(
            panels.T, groups.items(), strict=True
        ):
            for game, system in lines:
                if not (shown := [row for row in rows if (row.game, row.system) == (game, system)]):
                    continue
                *_, batch, mean, low, high, seconds, peak, _ = zip(*shown, strict=True)
                style = {"color": f"C{games.index(game)}", "marker": "o", "markersize": 4}
                style["linestyle"] = "-" if system == "plyzero" else "--"
                (legend[figures.plain(f"{game}, {system}")],) = speed.plot(batch, mean, **style)
                speed.vlines(batch, low, high, style["color"])
                if None not in peak:
                    memory.plot(batch, [size / 2**20 for size in peak], **style)
                    compiling.plot(batch, seconds, **style)
            speed.set(xscale="log", yscale="log", ylabel="per second")
            speed.set_title(_TITLES[measure].partition(",")[0], fontsize="medium")
            memory.set(yscale="log", ylabel="peak MiB")
            longest = max(row.compile_seconds for row in rows)
            compiling.set(ylim=(0, 1.15 * longest), ylabel="compile or load, s", xlabel="batch")
            for axis in speed.yaxis, memory.yaxis:
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
                axis.set_minor_formatter(NullFormatter())
            batches = sorted({row.batch for row in rows})
            compiling.set_xticks(batches, [f"{size:,}" for size in batches])
            compiling.set_xticks([], minor=True)
        for axes in panels.flat:
            axes.grid(alpha=0.3, which="both")
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=3)
        return figure

    def _by_measure(self) -> dict[str, list[Row]]:
        measures = dict.fromkeys(row.measure for row in self.rows)
        return {
            measure: [row for row in self.rows if row.measure == measure] for measure in measures
        }

    def _machine(self) -> str:
        text = "{processor}; cores: {cores}; devices: {devices}".format(**self.hardware)
        return f"{text}; jax {self.versions['jax']}"
