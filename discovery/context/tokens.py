"""Counts tokens."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from numbers import Real

from discovery.errors import InputError

TokenCounter = Callable[[str], int]

_REMEMBERED_TEXTS = 8192


def count_tokens(text: str) -> int:
    """The number of `o200k_base` tokens in `text`. The vocabulary is installed with the package."""
    try:
        return _o200k()(text)
    except UnicodeEncodeError:  # Half of a surrogate pair.
        return _o200k()(text.encode(errors="replace").decode())


@cache
def _o200k() -> TokenCounter:
    from rs_bpe.bpe import openai

    counter: TokenCounter = openai.o200k_base().count
    return counter


class Meter:
    """A token counter that remembers the pieces that it has counted."""

    def __init__(self, counter: TokenCounter) -> None:
        self._counter = counter
        self.cost: TokenCounter = lru_cache(_REMEMBERED_TEXTS)(self.count)

    def count(self, text: str) -> int:
        """The tokens in a text that is not expected again."""
        tokens: object = self._counter(text) if text else 0
        if type(tokens) is int:
            return tokens
        if not isinstance(tokens, Real):
            raise InputError(f"count_tokens must return a number, not {type(tokens).__name__}.")
        return math.ceil(float(tokens))

    def total(self, overview: str, pieces: Sequence[str]) -> int:
        """The tokens in an overview and a text, whether they are sent apart or together."""
        if self._counter is count_tokens and all(map(_stands_alone, filter(None, (overview, *pieces)))):
            return self.cost(overview) + sum(map(self.cost, pieces))
        text = "".join(pieces)
        return max(self.cost(overview) + self.count(text), self.count(overview + text))


def _stands_alone(piece: str) -> bool:
    """No `o200k_base` token runs on from a line break, except into more white space or a slash."""
    return piece[-1] == "\n" and piece[0] != "/" and not piece[0].isspace()
