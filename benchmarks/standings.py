"""Sets our stored results beside the baselines' and the peers'."""

from collections.abc import Mapping
from statistics import fmean, median
from typing import Any

from benchmarks.results import Results, Table
from benchmarks.retrieval import MEAN, RANKING, averaged
from discovery.evaluation.report import OURS

Record = Mapping[str, Any]
MEASURES = ("Recall@5", "nDCG@10")


class Standings:
    """Every system's rows on the sets of the mean. A system may have a row for each of its options."""

    def __init__(self, results: Mapping[str, Results]) -> None:
        rows = next(table for table in results["retrieval"].tables if table.title == RANKING).records()
        self.sets = averaged(row["Set"] for row in rows if row["Set"] != MEAN)
        rows += results["peers"].tables[0].records() if "peers" in results else []
        self.rows = [row for row in rows if row["Set"] in self.sets]
        self.systems = list(dict.fromkeys(row["System"] for row in self.rows))
        self.others = [system for system in self.systems if system != OURS]

    def best(self, measure: str, *systems: str) -> dict[str, Record]:
        """For each set, the row that scores highest among these systems."""
        rows = sorted((row for row in self.rows if row["System"] in systems), key=lambda row: row[measure])
        return {row["Set"]: row for row in rows}

    def mean(self, measure: str, *systems: str) -> float:
        """The mean of `best`."""
        return fmean(row[measure] for row in self.best(measure, *systems).values())

    def defaults(self, system: str) -> list[Record]:
        """A system's rows without any option."""
        return [row for row in self.rows if row["System"] == system and row["p50 ms"] is not None]

    def milliseconds(self, system: str) -> float:
        """The median over the sets of the time for a request."""
        return median(row["p50 ms"] for row in self.defaults(system))

    def summary(self) -> Table:
        """A row for each system."""
        ours, rows = self.best(MEASURES[0], OURS), []
        for system in self.systems:
            plain = self.defaults(system)
            figures = [value for m in MEASURES for value in (fmean(r[m] for r in plain), self.mean(m, system))]
            same_sets = fmean(ours[row["Set"]]["Recall@5"] for row in plain)
            rows.append([system, len(plain), *figures, same_sets, self.milliseconds(system)])
        return Table(
            "Each system",
            "Means over the sets. `At best` takes, for each set, whichever of a peer's options scores highest on these "
            "very requests. discovery has one configuration. The time is the median over the sets.",
            [
                "System",
                "Sets",
                *(f"{m}{end}" for m in MEASURES for end in ("", " at best")),
                "Our Recall@5 on these sets",
                "p50 ms",
            ],
            rows,
        )

    def by_set(self, measure: str) -> Table:
        """Ours against the best of the rest, with the losses first."""
        rivals, rows = self.best(measure, *self.others), []
        for name, ours in self.best(measure, OURS).items():
            rival, lead = rivals[name], round(ours[measure] - rivals[name][measure], 3)
            verdict = "ahead" if lead > 0 else "**behind**" if lead < 0 else "level"
            verdict += ", within our interval" if 0 < abs(lead) <= ours[f"{measure} ±"] else ""
            by = f"{rival['System']}, {rival.get('Option', 'default')}".removesuffix(", default")
            rows.append([name, ours[measure], rival[measure], by, lead, verdict])
        return Table(
            f"Where we win and lose: {measure}",
            "",
            ["Set", OURS, "Best other", "Which", "Lead", "Verdict"],
            sorted(rows, key=lambda row: row[4]),
        )
