"""Reads a file of requests into records with known field names, whatever its format."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from discovery.errors import InputError
from discovery.sources.documents import parse_json, read_text

_SPELLINGS = {
    "id": "id",
    "query": "query request prompt question q",
    "relevant": "relevant expected label labels skill skills skillname tool tools capability capabilities",
    "irrelevant": "irrelevant",
    "history": "history",
    "should_trigger": "shouldtrigger expect",
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_LISTS = ("queries", "requests", "evals", "cases")
_HEADER_WITHIN = 20
_TRIGGER_LABEL = re.compile(rb'"should_trigger"|"expect":\s*"(?:no-)?trigger"')
_PIECES = re.compile(r"^expected(?=.)|[\W_]")


class Record(NamedTuple):
    """One request as it was written. `place` is for messages."""

    file: Path
    place: str
    fields: Mapping[str, Any]


def read_records(path: Path) -> list[Record]:
    """The records of a file, or of every trigger-eval file below a folder."""
    files = _trigger_files(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} has no JSON file with `should_trigger` in it. Name a file of requests instead.")
    return [record for file in files for record in _read(file)]


def known_fields(written: Mapping[str, Any]) -> dict[str, Any]:
    """The values under their usual names. Two fields that mean the same are an error, unless one has that name."""
    spelled: dict[str, list[str]] = {}
    for key in written:
        if field := _field(key):
            spelled.setdefault(field, []).append(key)
    fields = {}
    for field, keys in spelled.items():
        chosen = [key for key in keys if key.strip().casefold() == field] or keys
        if len(chosen) > 1:
            raise InputError(f"both {chosen[0]!r} and {chosen[1]!r} could be the `{field}`; name one of them `{field}`")
        fields[field] = written[chosen[0]]
    return fields


def _field(key: object) -> str | None:
    return _FIELDS.get(_PIECES.sub("", str(key).strip().casefold()))


def _trigger_files(folder: Path) -> list[Path]:
    files = (file for file in sorted(folder.rglob("*.json")) if "node_modules" not in file.parts and file.is_file())
    return [file for file in files if _TRIGGER_LABEL.search(file.read_bytes())]


def _read(file: Path) -> list[Record]:
    readers = {".jsonl": _json, ".ndjson": _json, ".json": _json, ".csv": _table, ".tsv": _table, ".txt": _lines}
    try:
        if (reader := readers.get(file.suffix.lower())) is None:
            raise InputError(f"requests are read from {', '.join(readers)} files; save it as one of these")
        records = [Record(file, f"{file}, {place}", fields) for place, fields in reader(read_text(str(file)))]
        if not records:
            raise InputError("it has no requests")
    except (InputError, csv.Error) as error:
        raise InputError(f"{file}: {error}.") from error
    return records


def _lines(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((f"line {number}", {"query": line}) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _json(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """JSON Lines, a list, or an object that holds a list and may name the skill that it is about."""
    try:
        document = parse_json(text)
    except InputError:
        if text.lstrip().partition("\n")[0].strip() in ("{", "[") or text.lstrip().startswith("["):
            raise
        yield from _json_lines(text)
        return
    shared = {}
    if isinstance(document, dict) and (key := next(filter(document.__contains__, _LISTS), None)):
        shared = {field: value for field, value in known_fields(document).items() if field == "relevant"}
        document = document[key]
    for number, item in enumerate(document if isinstance(document, list) else [document], 1):
        yield f"item {number}", shared | _item(item)


def _json_lines(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith(("#", "//")):
            try:
                yield f"line {number}", _item(parse_json(line))
            except InputError as error:
                raise InputError(f"line {number}: {error}") from error


def _item(item: Any) -> dict[str, Any]:
    return known_fields(item) if isinstance(item, dict) else {"query": item}


def _table(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A spreadsheet's rows. The header, which may follow a title, tells which delimiter is in use."""
    lines = io.StringIO(text).readlines()
    headers = [
        (start, delimiter, header)
        for start, line in enumerate(lines[:_HEADER_WITHIN])
        for delimiter in ",;\t|"
        if "query" in map(_field, header := next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
    ]
    if not headers:
        raise InputError("no header row has a `query` column; the labels go in a `relevant` column beside it")
    start, delimiter, header = max(headers, key=lambda found: len(set(filter(None, map(_field, found[2])))))
    if twice := [name for name in header if _field(name) and header.count(name) > 1]:
        raise InputError(f"two columns are named {twice[0]!r}; put several labels in one cell, with commas between")
    columns = known_fields({name: column for column, name in enumerate(header)})
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for number, row in enumerate(rows, start + 2):
        cells = [cell.strip() for cell in row] + [""] * len(header)
        if any(cells[len(header) :]):
            raise InputError(f"row {number} has more cells than the header; quote any text with {delimiter!r} in it")
        fields = {field: cells[column] for field, column in columns.items()}
        if any(fields.values()) and _field(fields["query"]) != "query":
            yield f"row {number}", fields
