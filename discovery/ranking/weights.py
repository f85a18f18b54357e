"""The fitted weights. `python -m benchmarks.fit` writes them, and docs/ranking.md explains them."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

Mode = Literal["words", "sentences", "lexical"]
"""What the model gives: vectors for words too, vectors for whole texts alone, or nothing yet."""

FILE = Path(__file__).with_name("weights.json")


class Weights(msgspec.Struct, frozen=True):
    """One mode's weights, by name. One that is absent is 0."""

    signals: Mapping[str, float]
    cues: Mapping[str, float]
    trust: float
    """How much more a reading counts when it has a good match."""
    calibration: Mapping[str, float]
    gate: Mapping[str, float]
    edges: Mapping[str, float]
    speak_above: float
    """Below this probability that the catalog serves the request, nothing is shown."""
    show_above: float
    """Below this probability of being needed, given that something is, a capability is not shown."""


@cache
def fitted() -> dict[Mode, Weights]:
    """The weights that ship with the package."""
    return msgspec.json.decode(FILE.read_bytes(), type=dict[Mode, Weights])
