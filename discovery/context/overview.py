"""Tier 0: what the catalog holds, in a few lines that don't change from turn to turn."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from discovery.context.cards import Deck
from discovery.context.markup import CLOSE_OVERVIEW, OPEN_OVERVIEW, clip, one_line
from discovery.context.names import SEARCH_TOOL
from discovery.index.catalog import Catalog
from discovery.tiers import Tiers

_DEFAULT_SHARE = 10  # A tenth of the budget.
_MOST_TOPICS = 40
_SAMPLED_NAMES = 2000
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|[^\W\d_a-zA-Z]{2,}")
_EMPTY_WORDS = frozenset(
    {"add", "and", "create", "delete", "for", "from", "get", "list", "set", "the", "update", "with"}
)


class _Group:
    def __init__(self, label: str, names: list[str]) -> None:
        self.label = clip(one_line(label), 60)
        self.names = names

    @cached_property
    def topics(self) -> list[str]:
        """The commonest words in the names, which say more of a large group than any few names do."""
        sample = sorted(self.names)[:: len(self.names) // _SAMPLED_NAMES + 1]
        counts = Counter(map(str.lower, _WORD.findall(" ".join(sample))))
        return [word[:30] for word, _ in counts.most_common(_MOST_TOPICS) if word not in _EMPTY_WORDS]

    def line(self, words: int) -> str:
        if len(self.names) <= words:
            return f"- {self.label}: {_names(self.names)}\n"
        topics = ", ".join(self.topics[:words]) if words else ""
        return f"- {self.label} ({len(self.names)}){topics and ': ' + topics + ', …'}\n"


def overview(catalog: Catalog, tiers: Tiers, deck: Deck) -> str:
    """The fullest overview that keeps within its share of the budget."""
    share = tiers.budget // _DEFAULT_SHARE if tiers.overview_tokens is None else tiers.overview_tokens
    share = min(share, tiers.budget)
    width = None if tiers.max_characters is None else tiers.max_characters // 4
    if not share or not catalog:
        return ""

    def fits(text: str) -> bool:
        return (width is None or len(text) <= width) and deck.count(text) <= share

    return catalog.memo(("overview", share, width, deck), lambda: _fullest(catalog, share, fits))


def group_labels(catalog: Catalog, most: int) -> list[str]:
    """The labels of the largest groups."""
    return [group.label for group in _groups(catalog)[:most]]


def _fullest(catalog: Catalog, share: int, fits: Callable[[str], bool]) -> str:
    groups = _groups(catalog)
    if len(catalog) <= share:
        by_group = _framed(group.line(len(catalog)) for group in groups)
        flat = _framed([_names(name for group in groups for name in group.names) + "\n"])
        if listing := next(filter(fits, (by_group, flat)), None):
            return listing

    def with_words(words: int) -> str:
        return _framed(group.line(words) for group in groups)

    def with_groups(count: int) -> str:
        labels = ", ".join(f"{group.label} ({len(group.names)})" for group in groups[:count])
        rest = len(groups) - count
        return f"{OPEN_OVERVIEW}{labels}{f' and {rest} more groups' if rest else ''}\n{CLOSE_OVERVIEW}"

    return (
        (_longest(with_words, _MOST_TOPICS, fits) if len(groups) <= share // 4 else "")
        or _longest(with_groups, min(len(groups), share), fits)
        or next(filter(fits, [f"{SEARCH_TOOL} searches {len(catalog)} skills and tools.\n"]), "")
    )


def _longest(render: Callable[[int], str], most: int, fits: Callable[[str], bool]) -> str:
    size = bisect_left(range(1, most + 1), True, key=lambda size: not fits(render(size)))
    return render(size) if size else ""


def _groups(catalog: Catalog) -> Sequence[_Group]:
    return catalog.memo("groups", lambda: _grouped(catalog))


def _grouped(catalog: Catalog) -> Sequence[_Group]:
    """Largest first. Labels that differ only in case are one group, as they are to the category filter."""
    by_label: defaultdict[str, list[str]] = defaultdict(list)
    for entry in catalog.entries:
        by_label[entry.category or entry.server or entry.source or f"{entry.kind}s"].append(entry.name)
    merged: dict[str, _Group] = {}
    for label in sorted(by_label):
        merged.setdefault(label.casefold(), _Group(label, [])).names.extend(by_label[label])
    return sorted(merged.values(), key=lambda group: -len(group.names))


def _names(names: Iterable[str]) -> str:
    return ", ".join(clip(one_line(name), 80) for name in sorted(names))


def _framed(lines: Iterable[str]) -> str:
    return f"{OPEN_OVERVIEW}Skills and tools that {SEARCH_TOOL} can find:\n{''.join(lines)}{CLOSE_OVERVIEW}"
