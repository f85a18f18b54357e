"""Shortens a description to the clauses that tell it from its siblings."""

import re
from collections.abc import Iterable, Iterator, Set
from functools import cached_property, lru_cache

from discovery.context.markup import clip, one_line

_LONGEST_DESCRIPTION = 4000  # Characters. Of a longer one, the two ends are read.
_LONGEST_CLAUSE = 140
_REMEMBERED_TEXTS = 2048
_BOILERPLATE = 0.08  # A clause with a smaller share of words of its own says nothing that its siblings don't.
_FRAGMENT_WORDS = 4  # Added to each clause's length, so that a scrap of rare words doesn't win.

_SENTENCE = re.compile(r"(?=.)(?:[^.!?;。！？；]++|[.!?;](?! )|(?<=\b[ei]\.[ge])\.)*+(?:[.!?;] |[。！？；])?")
_PHRASE = re.compile(rf".{{1,{_LONGEST_CLAUSE}}}$|.{{20,{_LONGEST_CLAUSE}}}(?:[,:—] |[，、])|.{{1,80}} |.{{1,80}}")
_NOT_LETTERS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))


def spaced(text: str) -> bytes:
    """`text` in lower case with spaces for its punctuation. Much quicker than finding words with a pattern."""
    return text.lower().encode(errors="replace").translate(_NOT_LETTERS)


@lru_cache(_REMEMBERED_TEXTS)
def _words(text: str) -> frozenset[bytes]:
    """Remembered, because a server's tools often repeat a sentence, and the same siblings turn up together."""
    return frozenset(spaced(text).split())


class Siblings:
    """The descriptions that a summary must be told from, its own among them."""

    def __init__(self, descriptions: Iterable[str]) -> None:
        self._each = [_words(text[:_LONGEST_DESCRIPTION]) for text in descriptions]
        self.shared: set[bytes] = set()
        """The words that more than one of them has."""
        seen: set[bytes] = set()
        for words in self._each:
            self.shared |= seen & words
            seen |= words

    def repeat(self, clause: Set[bytes]) -> bool:
        """Whether two of them each have nearly all of a clause's words."""
        return sum(len(clause - words) <= len(clause) // 8 for words in self._each) > 1


class Description:
    """One capability's description, on one line."""

    def __init__(self, text: str) -> None:
        if len(text) > _LONGEST_DESCRIPTION:
            text = f"{text[: _LONGEST_DESCRIPTION // 2]} … {text[-_LONGEST_DESCRIPTION // 2 :]}"
        self.text = one_line(text)

    @cached_property
    def _clauses(self) -> list[tuple[str, frozenset[bytes]]]:
        return [(clause, _words(clause)) for clause in _clauses(self.text)]

    def summary(self, width: int, siblings: Siblings) -> str:
        """About `width` characters at most, in their order, passing over clauses that the siblings could say."""
        clauses = [clause for clause, _ in self._clauses]
        worth = [len(words - siblings.shared) / (len(words) + _FRAGMENT_WORDS) for _, words in self._clauses]
        if not any(worth):
            return clip(self.text, width)
        # The first clause that isn't boilerplate usually says what the capability does.
        first = next(at for at, value in enumerate(worth) if value >= min(_BOILERPLATE, max(worth)))
        if first and not siblings.repeat(self._clauses[0][1]):
            first = 0
        chosen, left = {first}, width - len(clauses[first])
        if left < 0:
            return clip(clauses[first], width)
        for at in sorted(range(first + 1, len(clauses)), key=worth.__getitem__, reverse=True):
            readable = at - 1 in chosen or _ends_sentence(clauses[at - 1]) or len(clauses[at]) > _LONGEST_CLAUSE // 3
            if worth[at] >= _BOILERPLATE and len(clauses[at]) <= left and readable:
                chosen.add(at)
                left -= len(clauses[at])
        pieces = []
        for at in sorted(chosen):
            cut_before = at > 0 and at - 1 not in chosen and not _ends_sentence(clauses[at - 1])
            cut_after = at + 1 < len(clauses) and at + 1 not in chosen and not _ends_sentence(clauses[at])
            pieces += ["… " * cut_before, clauses[at], "… " * cut_after]
        return one_line("".join(pieces).replace("… … ", "… "))


def _clauses(text: str) -> Iterator[str]:
    for sentence in _SENTENCE.findall(text):
        yield from _PHRASE.findall(sentence) if len(sentence) > _LONGEST_CLAUSE else (sentence,)


def _ends_sentence(clause: str) -> bool:
    return clause.rstrip()[-1:] in ".!?。！？"
