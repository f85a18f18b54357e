"""Shortens a description to the clauses that tell it from its siblings."""

import re
from collections.abc import Iterable, Iterator, Set
from functools import cached_property

from discovery.context.markup import clip, one_line

_LONGEST_DESCRIPTION = 4000  # Characters. Of a longer one, the two ends are read.
_LONGEST_CLAUSE = 140
_FIRST_CLAUSE = 0.5  # A description usually opens with what the capability does.

_SENTENCE = re.compile(r".+?(?:[.!?;](?<!\b[ei]\.[ge]\.) |[。！？；]|$)")
_PHRASE = re.compile(rf".{{1,{_LONGEST_CLAUSE}}}$|.{{20,{_LONGEST_CLAUSE}}}(?:[,:—] |[，、])|.{{1,80}} |.{{1,80}}")
_NOT_LETTERS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))


def spaced(text: str) -> bytes:
    """`text` in lower case with spaces for its punctuation. Much quicker than finding words with a pattern."""
    return text.lower().encode(errors="replace").translate(_NOT_LETTERS)


class Description:
    """One capability's description, on one line."""

    def __init__(self, text: str) -> None:
        if len(text) > _LONGEST_DESCRIPTION:
            text = f"{text[: _LONGEST_DESCRIPTION // 2]} … {text[-_LONGEST_DESCRIPTION // 2 :]}"
        self.text = one_line(text)

    @cached_property
    def _clauses(self) -> list[tuple[str, frozenset[bytes]]]:
        return [(clause, frozenset(spaced(clause).split())) for clause in _clauses(self.text)]

    def summary(self, width: int, shared: Set[bytes]) -> str:
        """About `width` characters at most, in their order, passing over clauses made of `shared` words."""
        clauses = self._clauses
        worth = [len(words - shared) / (len(words) + 2) for _, words in clauses]
        if not any(worth):
            return clip(self.text, width)
        worth[next(at for at, value in enumerate(worth) if value >= max(worth) / 3)] += _FIRST_CLAUSE
        best, *others = sorted(range(len(clauses)), key=worth.__getitem__, reverse=True)
        chosen, left = [best], width - len(clauses[best][0])
        if left < 0:
            return clip(clauses[best][0], width)
        for at in others:
            if worth[at] and len(clauses[at][0]) <= left:
                chosen.append(at)
                left -= len(clauses[at][0])
        text = "".join(clauses[at][0] + _gap(clauses[at][0], at + 1 in chosen) for at in sorted(chosen))
        return one_line(text)


def shared_words(descriptions: Iterable[str]) -> set[bytes]:
    """The words that more than one of the descriptions has."""
    seen: set[bytes] = set()
    shared: set[bytes] = set()
    for description in descriptions:
        words = spaced(description[:_LONGEST_DESCRIPTION]).split()
        shared |= seen.intersection(words)
        seen.update(words)
    return shared


def _clauses(text: str) -> Iterator[str]:
    for sentence in _SENTENCE.findall(text):
        yield from _PHRASE.findall(sentence) if len(sentence) > _LONGEST_CLAUSE else (sentence,)


def _gap(clause: str, continued: bool) -> str:
    return "" if continued or clause.rstrip()[-1:] in ".!?。！？" else "… "
