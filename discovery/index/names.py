"""Finds capabilities by id, by name, or by server and name, in any spelling."""

from collections.abc import Mapping, Sequence

from discovery.capability import KINDS, Entry, name_key
from discovery.index.arrays import Mask


def lookup_key(name: str) -> str:
    """`github/get_issue`, `github.getIssue` and `mcp__github__get_issue` share one key."""
    return name_key(name.removeprefix("mcp__")).replace("/", "").replace(":", "")


class Names:
    """The rows that each name can mean."""

    def __init__(self, entries: Sequence[Entry], rows: Mapping[str, int]) -> None:
        self._entries = entries
        self._rows = rows
        self.by_key: dict[str, list[int]] = {}
        self.titles: dict[str, list[int]] = {}
        """The rows with a name such as `Data Cleaning`, by its first word."""
        for row, entry in enumerate(entries):
            if " " in entry.name and not entry.name.islower():
                self.titles.setdefault(entry.name.partition(" ")[0], []).append(row)
            self.by_key.setdefault(lookup_key(entry.name), []).append(row)
            if entry.server:
                self.by_key.setdefault(lookup_key(entry.server + entry.name), []).append(row)

    def spelled_like(self, name: str) -> list[int]:
        """The row with this id, else those with this name. A `kind:` before the name narrows them."""
        if name in self._rows:
            return [self._rows[name]]
        kind, _, rest = name.partition(":")
        if kind in KINDS and rest:
            return [row for row in self.by_key.get(lookup_key(rest), ()) if self._entries[row].kind == kind]
        return self.by_key.get(lookup_key(name), [])

    def find(self, name: str, visible: Mask) -> list[int]:
        """The visible rows that a caller means: those spelled exactly so, if there are any."""
        rows = [row for row in self.spelled_like(name.strip()) if visible[row]]
        return [row for row in rows if self._entries[row].name == name] or rows
