"""Splits a Markdown body at the places where it may be cut.

A full Markdown parser takes longer over one skill than a whole turn may, so this looks only for headings and fences.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_LONG_SECTION = 1600  # Characters. A longer section is split between paragraphs.
_PASSAGE = 800

_LANDMARK = re.compile(
    r"\n(?:(?P<hashes>#{1,6})[ \t]+(?P<title>[^\n]*)"
    r"|(?P<lead>[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]) +)?)(?P<fence>```+|~~~+)(?P<info>[^\n]*))"
)
_BREAKS = (re.compile(r"\n\r?\n(?=[^\s/`~])"), re.compile(r"\n(?=[^\s/])"))  # A fence stays with its introduction.


class Part(NamedTuple):
    """A section's own text, without its subsections, or one passage of a long section."""

    text: str
    title: str
    """Empty before the first heading."""
    level: int
    section: int
    """The position of the part that holds this section's heading."""
    parent: int | None
    """The position of the part without which this one would be misread."""


def split(body: str) -> list[Part]:
    """Parts that join to give `body` again. None ends inside a code fence."""
    headings, fences = _landmarks(body)
    if not headings or headings[0][0] > 0:
        headings.insert(0, (0, 0, ""))
    ends = [start for start, _, _ in headings[1:]] + [len(body)]
    parts: list[Part] = []
    enclosing: list[int] = []
    for (start, level, title), end in zip(headings, ends, strict=True):
        while enclosing and parts[enclosing[-1]].level >= level:
            enclosing.pop()
        section, parent = len(parts), enclosing[-1] if enclosing else None
        for text in _passages(body, start, end, fences):
            parts.append(Part(text, title, level, section, parent))
            parent = section
        if level:
            enclosing.append(section)
    return parts if body else []


def under(parts: Sequence[Part], section: int) -> range:
    """The positions of a section's parts, subsections included."""
    level = parts[section].level
    after = (at for at in range(section, len(parts)) if parts[at].section != section and parts[at].level <= level)
    return range(section, next(after, len(parts)))


def _landmarks(body: str) -> tuple[list[tuple[int, int, str]], list[int]]:
    """Each heading's offset, level and title, and the offsets at which fences open and close in turn."""
    headings: list[tuple[int, int, str]] = []
    fences: list[int] = []
    opened, indent = "", 0
    for match in _LANDMARK.finditer("\n" + body):
        hashes, title, lead, fence, info = match.groups()
        if hashes:
            if not opened:
                headings.append((match.start(), len(hashes), title.strip().rstrip("#").strip()))
        elif not opened:
            if fence[0] == "~" or "`" not in info:
                opened, indent = fence, len(lead)
                fences.append(match.start() + 1)
        elif fence.startswith(opened) and not info.strip() and len(lead) < indent + 4 and not lead.strip(" \t>"):
            opened = ""
            fences.append(match.end() - 1)
    return headings, fences


def _passages(body: str, start: int, end: int, fences: Sequence[int]) -> Iterator[str]:
    while end - start > _LONG_SECTION and (cut := _next_cut(body, start, end, fences)):
        yield body[start:cut]
        start = cut
    yield body[start:end]


def _next_cut(body: str, start: int, end: int, fences: Sequence[int]) -> int | None:
    """A nearby gap between paragraphs or else the next line's start, outside any fence."""
    for pattern, limit in zip(_BREAKS, (min(end, start + 2 * _LONG_SECTION), end), strict=True):
        for match in pattern.finditer(body, start + _PASSAGE, limit):
            if bisect(fences, match.end()) % 2 == 0:
                return match.end()
    return None
