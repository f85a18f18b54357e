"""The rows that every converter writes."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Row = dict[str, Any]

_JSON_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "dict": "object",
    "list": "array",
    "list(str)": "array",
    "tuple": "array",
}
_ANY_TYPE = ("any", "json")


class Converted(NamedTuple):
    """One set, ready to be written."""

    corpus: Sequence[Row]
    queries: Sequence[Row]
    train: Sequence[Row] = ()


def tool(name: str, description: str, parameters: Row, **fields: Any) -> Row:
    """A tool's row. Empty optional fields are left out."""
    row = {"id": name, "kind": "tool", "name": name, "description": description, "input_schema": parameters}
    return row | {key: value for key, value in fields.items() if value}


def query(id: str, text: str, relevant: Iterable[str], **fields: Any) -> Row:
    """A query's row, without its split."""
    return {"id": id, "query": text, "relevant": list(dict.fromkeys(relevant)), **fields}


def split(queries: Iterable[Row], by: str = "id") -> list[Row]:
    """Mark each query `dev` if the first byte of the SHA-256 of its field `by` is even, and `test` if it is odd."""
    return [row | {"split": ("dev", "test")[hashlib.sha256(row[by].encode()).digest()[0] % 2]} for row in queries]


def object_schema(properties: Mapping[str, Any], required: Sequence[str] = ()) -> Row:
    """The JSON Schema of an object."""
    schema = {"type": "object", "properties": properties}
    return json_types(schema | {"required": required} if required else schema)


def json_types(schema: Any) -> Any:
    """A schema with Python's type names replaced by JSON Schema's."""
    if not isinstance(schema, dict):
        return schema
    return {
        key: _JSON_TYPES.get(value, value) if key == "type" and isinstance(value, str) else json_types(value)
        for key, value in schema.items()
        if key != "type" or value not in _ANY_TYPE
    }
