"""Turns what the user wrote into requests whose labels are ids of the catalog."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from discovery.errors import InputError, NotFoundError
from discovery.evaluation.records import Record, known_fields, read_records
from discovery.evaluation.request import Request
from discovery.index.catalog import Catalog
from discovery.sources.documents import parse_json

Written = str | os.PathLike[str] | Mapping[str, Any]
"""The path of a file or folder of requests, or one request's fields."""

_ANSWERS = dict.fromkeys(("true", "yes", "1", "trigger"), True) | dict.fromkeys(
    ("false", "no", "0", "no-trigger"), False
)
_NO_LABEL = ("", "none", "-")
_BETWEEN_LABELS = re.compile(r"[,;|\n]")
_ERRORS_SHOWN = 10


def read_requests(sources: Iterable[Written], catalog: Catalog) -> list[Request]:
    """Every request, with distinct ids. What several trigger-eval files say of one query is merged.

    Raises `InputError`, listing each record that is malformed or has a label that matches no capability.
    """
    requests: dict[object, Request] = {}
    errors: dict[str, str] = {}
    for number, record in enumerate(_records(sources), 1):
        try:
            request = _request(record, catalog, f"q{number}")
            key = request.query if "should_trigger" in record.fields else number
            requests[key] = _merged(requests.get(key, request), request)
        except (InputError, NotFoundError) as error:
            errors.setdefault(str(error), record.place)
    if errors:
        lines = [f"{place}: {cause}" for cause, place in errors.items()]
        more = [f"and {len(lines) - _ERRORS_SHOWN} more."] if lines[_ERRORS_SHOWN:] else []
        raise InputError("\n".join(lines[:_ERRORS_SHOWN] + more))
    uses = Counter(request.id for request in requests.values())
    return [
        request if uses[request.id] == 1 else msgspec.structs.replace(request, id=f"{request.id}#{number}")
        for number, request in enumerate(requests.values(), 1)
    ]


def _records(sources: Iterable[Written]) -> Iterator[Record]:
    for number, source in enumerate(sources, 1):
        if isinstance(source, Mapping):
            yield Record(Path(), f"request {number}", known_fields(source))
        else:
            yield from read_records(Path(source).expanduser())


def _request(record: Record, catalog: Catalog, default_id: str) -> Request:
    fields = record.fields
    query, history = fields.get("query"), fields.get("history") or []
    if not isinstance(query, str) or not query.strip():
        raise InputError("It needs a `query`, as text.")
    history = parse_json(history) if isinstance(history, str) else history
    if not isinstance(history, list | tuple) or not all(isinstance(message, Mapping) for message in history):
        raise InputError("`history` must be a list of messages, each with a `role` and a `content`.")
    relevant, irrelevant = _ids(fields.get("relevant"), catalog), _ids(fields.get("irrelevant"), catalog) or []
    if "should_trigger" in fields:
        skills = relevant or [_skill_beside(record.file, catalog)]
        relevant, irrelevant = (
            (skills, irrelevant) if _answer(fields["should_trigger"]) else (None, skills + irrelevant)
        )
    elif irrelevant and fields.get("relevant") == "":  # An empty cell beside a filled one says nothing.
        relevant = None
    id = default_id if fields.get("id") in (None, "") else str(fields["id"])
    return Request(id=id, query=query.strip(), relevant=relevant, irrelevant=irrelevant, history=history)


def _ids(labels: object, catalog: Catalog) -> list[str] | None:
    """The ids meant by a list of names, or by a cell with separators between them."""
    if labels is None:
        return None
    if isinstance(labels, str):
        parts = (part.strip("[]'\" \t\xa0") for part in _BETWEEN_LABELS.split(labels))
        names = [part for part in parts if part.casefold() not in _NO_LABEL or catalog.named(part)]
        labels = [labels] if catalog.named(labels) else names
    if not isinstance(labels, list | tuple | set) or not all(isinstance(name, str) for name in labels):
        raise InputError(f"Labels must be names or ids, not {labels!r}.")
    return list(dict.fromkeys(catalog.resolve(name.strip()) for name in labels))


def _answer(value: object) -> bool:
    if (answer := _ANSWERS.get(str(value).strip().casefold())) is None:
        raise InputError(f"`should_trigger` must be true or false, not {value!r}.")
    return answer


def _skill_beside(file: Path, catalog: Catalog) -> str:
    """The skill whose folder holds a file, or else the one that the file or a folder above it is named for."""
    folders = catalog.memo(
        "skill folders",
        lambda: {Path(e.path).parent.resolve(): e.id for e in catalog.entries if e.kind == "skill" and e.path},
    )
    parents = file.resolve().parents
    named = (catalog.named(name) for name in (file.name.partition(".")[0], *(parent.name for parent in parents[:3])))
    skills = ([id for id in ids if catalog.entry(id).kind == "skill"] for ids in named)
    found = [folders[parent] for parent in parents if parent in folders] or [ids[0] for ids in skills if len(ids) == 1]
    if not found:
        raise InputError(f"{file.parent} is for no skill of this catalog. Add a `skill` field, or leave the file out.")
    return found[0]


def _merged(first: Request, second: Request) -> Request:
    def union(one: Sequence[str] | None, other: Sequence[str] | None) -> list[str]:
        return list(dict.fromkeys([*(one or ()), *(other or ())]))

    relevant, irrelevant = union(first.relevant, second.relevant), union(first.irrelevant, second.irrelevant)
    if both := [id for id in relevant if id in irrelevant]:
        raise InputError(f"{first.query[:60]!r} is labelled both as needing {both[0]} and as ruling it out.")
    return msgspec.structs.replace(first, relevant=relevant or first.relevant, irrelevant=irrelevant)
