"""Turns text into search terms."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Scripts in which spaces don't mark words: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul."""

WORD = re.compile(rf"[^\W_{UNSPACED}]+|[{UNSPACED}]+")

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could d did
    do does doing don for from had has have having he her here hers him his how i if in into is it its just kindly let
    like ll m may me might more most much must my no nor not now of on once only or other our ours own please re s same
    shall she should so some such t than that the their them then there these they this those through to too until us
    ve very want was we were what when where which while who whom why will with would you your yours""".split()  # noqa: SIM905
)

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LONGEST_WORD = 64


def clean(text: str) -> str:
    """One spelling for full-width and composed characters, and nothing that UTF-8 can't hold."""
    return text if text.isascii() else _SURROGATE.sub(" ", unicodedata.normalize("NFKC", text))


def spell_out(identifier: str) -> str:
    """`getInvoice_PDF` as `get Invoice PDF`."""
    return " ".join(_HUMP.sub(" ", word) for word in WORD.findall(identifier))


def terms(text: str) -> list[str]:
    """The stemmed terms of a text, in order, without stop words."""
    return [term for word in WORD.findall(clean(text)) for term in word_terms(word)]


def word_terms(word: str) -> tuple[str, ...]:
    """The terms of one word: itself and its camelCase parts, or the character pairs of an unspaced run."""
    if _UNSPACED_RUN.match(word):
        return tuple(word[start : start + 2] for start in range(max(1, len(word) - 1)))
    return _stems(word) if len(word) <= _LONGEST_WORD else ()


@lru_cache(maxsize=1 << 17)
def _stems(word: str) -> tuple[str, ...]:
    parts = dict.fromkeys(part.casefold() for part in (word, *_HUMP.split(word)))
    # A stemmer can't be shared between threads, and making one costs less than a lock.
    return tuple(Stemmer.Stemmer("english", 0).stemWords([part for part in parts if part not in STOP_WORDS]))
