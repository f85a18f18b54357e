"""Reads a retrieval set: `corpus.jsonl`, or a `CORPUS` file that names another set's, and `queries.jsonl`."""

import argparse
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from discovery.capability import CapabilityDescriptor
from discovery.evaluation.request import Request

TEN_SETS = (
    "toollinkos",
    "metatool-single",
    "metatool-multi",
    "bfcl-live",
    "bfcl-multiturn",
    "apibank",
    "restbench-tmdb",
    "seal-tools",
    "skillsbench",
    "skill-triggers",
)
SAMPLE_SIZE = 200


class Query(Request, frozen=True, kw_only=True):
    """A request of a public set. No retriever sees the fields added here, except `previous_tools`."""

    relevant: Sequence[str] = ()
    split: str = "train"
    primary: str | None = None
    previous_tools: Sequence[str] = ()
    conversation: str | None = None
    turn: int | None = None
    subset: str | None = None
    source: str | None = None
    language: str | None = None


@dataclass(frozen=True)
class Dataset:
    """A catalog and the requests that were labelled against it."""

    name: str
    corpus: list[CapabilityDescriptor]
    queries: list[Query]

    def split(self, split: str) -> list[Query]:
        """The queries of `dev`, `test` or `train`, those that need nothing included."""
        return [query for query in self.queries if query.split == split]

    def labelled(self, split: str) -> list[Query]:
        """The queries of a split that need a capability."""
        return [query for query in self.split(split) if query.relevant]

    def sample(self, split: str = "test", size: int = SAMPLE_SIZE) -> list[Query]:
        """The first labelled queries, in order of the SHA-256 of their id."""
        return sorted(self.labelled(split), key=lambda query: hashlib.sha256(query.id.encode()).hexdigest())[:size]


def load(data: str | Path, name: str) -> Dataset:
    """The set `name` in the folder `data`."""
    folder = Path(data, name)
    pointer, train = folder / "CORPUS", folder / "train.jsonl"
    corpus = Path(data, pointer.read_text().strip()) if pointer.exists() else folder
    return Dataset(
        name,
        [CapabilityDescriptor(**row) for row in read_rows(corpus / "corpus.jsonl")],
        read_queries(folder / "queries.jsonl") + (read_queries(train) if train.exists() else []),
    )


def read_queries(path: Path) -> list[Query]:
    """The queries in one JSON Lines file."""
    return msgspec.json.Decoder(Query).decode_lines(path.read_bytes())


def read_rows(path: Path) -> list[dict[str, Any]]:
    """The objects in one JSON Lines file."""
    return msgspec.json.Decoder().decode_lines(path.read_bytes())


def parser(description: str | None) -> argparse.ArgumentParser:
    """The command line that every benchmark starts from: the data folder, as `.data`."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that `python -m benchmarks.download` wrote")
    return arguments
