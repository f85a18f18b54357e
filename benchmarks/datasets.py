"""Reads a retrieval set: `corpus.jsonl`, or a `CORPUS` file that names another set's, and `queries.jsonl`."""

import argparse
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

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

_FIELDS = [field.name for field in fields(CapabilityDescriptor)]
_T = TypeVar("_T")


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

    @property
    def is_small_talk(self) -> bool:
        """Whether no request has to do with the catalog, so that they can be put to any."""
        return not any(query.relevant or query.irrelevant for query in self.queries)

    @property
    def only_rules_out(self) -> bool:
        """Whether the labels only say what not to choose. An empty `relevant` then means unknown."""
        return not self.is_small_talk and not any(query.relevant for query in self.queries)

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
    corpus = Path(data, pointer.read_text(encoding="utf-8-sig").strip()) if pointer.exists() else folder
    dataset = Dataset(
        name,
        [_descriptor(row) for row in read_rows(corpus / "corpus.jsonl")],
        read_queries(folder / "queries.jsonl") + (read_queries(train) if train.exists() else []),
    )
    labels = {id for query in dataset.queries for id in (*query.relevant, *query.irrelevant)}
    if unknown := sorted(labels - {item.id for item in dataset.corpus}):
        raise SystemExit(f"{folder} has labels that are not ids of its corpus: {unknown[:5]}")
    return dataset


def load_all(data: Path, names: Sequence[str] | None = None) -> list[Dataset]:
    """The named sets, or each folder in `data` that has a `queries.jsonl`, the ten public ones first."""
    found = sorted(path.parent.name for path in data.glob("*/queries.jsonl"))
    if not found or not set(names or ()) <= set(found):
        raise SystemExit(
            f"{data} has these sets: {', '.join(found) or 'none'}. A set is a folder with a queries.jsonl."
        )
    return [load(data, name) for name in names or dict.fromkeys(n for n in (*TEN_SETS, *found) if n in found)]


def read_queries(path: Path) -> list[Query]:
    """The queries in one JSON Lines file."""
    return _read(path, Query)


def read_rows(path: Path) -> list[dict[str, Any]]:
    """The objects in one JSON Lines file."""
    return _read(path, dict)


def parser(description: str | None) -> argparse.ArgumentParser:
    """The command line that every benchmark starts from: the data folder, as `.data`."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that `python -m benchmarks.download` wrote")
    return arguments


def set_parser(description: str | None) -> argparse.ArgumentParser:
    """`parser`, with the options that choose sets and requests."""
    arguments = parser(description)
    arguments.add_argument("--sets", nargs="+", metavar="SET", help="by default, all in the folder")
    arguments.add_argument("--split", choices=["dev", "test"], default="test")
    arguments.add_argument("--size", type=int, default=SAMPLE_SIZE, help="how many requests of a set are compared")
    return arguments


def _descriptor(row: dict[str, Any]) -> CapabilityDescriptor:
    return CapabilityDescriptor(**{key: row[key] for key in _FIELDS if key in row})


def _read(path: Path, type: type[_T]) -> list[_T]:
    try:
        return msgspec.json.Decoder(type).decode_lines(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SystemExit(f"{path} cannot be read: {error}") from error
