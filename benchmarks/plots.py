"""The figures of docs/benchmarks.md and of the analysis notebook."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.results import Table
from benchmarks.standings import Standings
from discovery.evaluation.report import OURS

BLUE, GREY, ORANGE = "#0b62c4", "#a3adb8", "#d9730d"


def overview(standings: Standings) -> Figure:
    """Recall beside time, for each system that ran on every set."""
    systems = [each for each in standings.systems if len(standings.defaults(each)) == len(standings.sets)]
    systems.sort(key=lambda system: standings.mean("Recall@5", system))
    colours = [BLUE if system == OURS else GREY for system in systems]
    figure, (left, right) = _figure(1 + 0.36 * len(systems), 2, sharey=True, width_ratios=[3, 2])
    recalls = left.barh(systems, [standings.mean("Recall@5", system) for system in systems], 0.65, color=colours)
    left.bar_label(recalls, fmt="{:.1%}", padding=3)
    left.set(xlim=(0, 1), xticks=[])
    left.set_title(
        f"Needed capabilities in the top five\nmean of {len(standings.sets)} sets, peers at their best",
        loc="left",
        size=10,
    )
    times = right.barh(systems, [standings.milliseconds(system) for system in systems], 0.65, color=colours)
    right.bar_label(times, fmt="{:.1f} ms", padding=3)
    right.set(xticks=[], xmargin=0.3)
    right.set_title("Time for a request\nmedian", loc="left", size=10)
    for axes in left, right:
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(length=0)
    return figure


def by_set(standings: Standings, measure: str = "Recall@5") -> Figure:
    """Ours with its interval, the best of the rest, and every other system at its best."""
    figure, (axes,) = _figure(1.2 + 0.33 * len(standings.sets))
    ours, rivals = standings.best(measure, OURS), standings.best(measure, *standings.others)
    names = standings.sets[::-1]
    values, margins = ([ours[name][column] for name in names] for column in (measure, f"{measure} ±"))
    axes.errorbar(values, names, xerr=margins, fmt="o", color=BLUE, zorder=3, label=f"{OURS}, with its 95% interval")
    axes.plot([rivals[name][measure] for name in names], names, "D", color=ORANGE, label="the best other")
    rest = [row for system in standings.others for row in standings.best(measure, system).values()]
    axes.plot([row[measure] for row in rest], [row["Set"] for row in rest], ".", color=GREY, zorder=1, label="the rest")
    axes.set_xlabel(measure)
    axes.set_xlim(right=1.01)
    axes.grid(axis="y", alpha=0.25)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def shares(table: Table, x: str, *columns: str) -> Figure:
    """Columns of shares against a column that grows by multiples, such as the budget."""
    figure, (axes,) = _figure(3.2)
    rows = table.records()
    steps = [row[x] for row in rows]
    for column, colour in zip(columns, (BLUE, ORANGE, GREY), strict=False):
        axes.plot(steps, [row[column] for row in rows], "o-", color=colour, label=column)
    axes.set(xscale="log", xlabel=x, ylim=(0, 1))
    axes.set_xticks(steps, [f"{step:,}" for step in steps])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.25)
    axes.legend(frameon=False, loc="lower right")
    return figure


def _figure(height: float, columns: int = 1, **options: object) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(8, height), layout="constrained")
    row = list(figure.subplots(1, columns, squeeze=False, **options)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row
