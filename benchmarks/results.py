"""Measured tables, stored with the date and the processor that they were measured on."""

import datetime
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

RESULTS = Path(__file__).parent / "results"


class Table(msgspec.Struct, frozen=True):
    """One table of figures. `note` gives the method; a cell is text, a number, or None where nothing was measured."""

    title: str
    note: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def records(self) -> list[dict[str, Any]]:
        """Each row, by column name."""
        return [dict(zip(self.columns, row, strict=False)) for row in self.rows]

    def markdown(self, *, folded: bool = False) -> str:
        """The title, the note and the table, which a `folded` one hides until it is opened."""
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        grid = "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)
        if folded:
            grid = f"<details><summary>{len(self.rows)} rows</summary>\n\n{grid}\n\n</details>"
        return "\n\n".join(filter(None, [f"### {self.title}", self.note, grid]))


class Results(msgspec.Struct, frozen=True):
    """What one run of one benchmark measured."""

    date: str
    processor: str
    tables: Sequence[Table]


def save(name: str, tables: Sequence[Table]) -> None:
    """Print the tables and store them as `results/NAME.json`."""
    results = Results(datetime.date.today().isoformat(), _processor(), tables)
    encoded = msgspec.json.encode(results, enc_hook=lambda number: number.item())  # numpy scalars
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_bytes(msgspec.json.format(encoded, indent=1) + b"\n")
    print("\n\n".join(table.markdown() for table in load(name).tables))


def publish(name: str, tables: Sequence[Table], *, store: bool) -> None:
    """`save` a standard run. Only print any other."""
    if store:
        save(name, tables)
    else:
        print("\n\n".join(table.markdown() for table in tables))


def load(name: str) -> Results:
    """The stored results of one benchmark."""
    return msgspec.json.decode((RESULTS / f"{name}.json").read_bytes(), type=Results)


def load_every() -> dict[str, Results]:
    """All stored results, by benchmark."""
    return {path.stem: load(path.stem) for path in sorted(RESULTS.glob("*.json"))}


def _cell(value: Any) -> str:
    if isinstance(value, float):
        decimals = 3 if abs(value) <= 1 else 2 if abs(value) < 10 else 1 if abs(value) < 100 else 0
        return f"{value:,.{decimals}f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else str(value).replace("|", r"\|")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{found[1] if found else platform.processor() or platform.machine()}, {os.cpu_count()} cores"
