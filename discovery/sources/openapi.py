"""Turns the operations of an OpenAPI 3 document into tool definitions."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from discovery.errors import InputError
from discovery.limits import MAX_NESTING
from discovery.sources.fields import mapping, strings, text

_METHODS = ("get", "put", "post", "delete", "patch", "head", "options", "trace")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs")
_LITERALS = ("default", "enum", "const")
_NOT_SCHEMA = ("example", "examples", "xml", "externalDocs", "discriminator")
# Large APIs refer from each type to most others, so that one operation would expand to the whole document.
_REFERENCES_PER_SCHEMA = 60


def is_openapi(document: Any) -> bool:
    """Whether a document describes an HTTP API, in any version."""
    return isinstance(document, dict) and ("openapi" in document or "swagger" in document) and "paths" in document


def operations(document: dict[str, Any], report: Callable[[str], None] | None = None) -> list[dict[str, Any]]:
    """One definition for each operation. One that cannot be read is given to `report`, or without it raises."""
    if not str(document.get("openapi")).startswith("3"):
        raise InputError("only OpenAPI 3 is read; convert this document to it")
    definitions: list[dict[str, Any]] = []
    names: Counter[str] = Counter()

    def attempt(what: str, read: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
        try:
            return read(*arguments)
        except InputError as error:
            if report is None:
                raise
            report(f"{what}: {error}")
            return {}

    for route, reference in mapping(document["paths"]).items():
        item = attempt(route, _resolve, document, reference)
        for method in (method for method in item if method in _METHODS):
            if definition := attempt(f"{method.upper()} {route}", _operation, document, route, method, item):
                names[definition["name"]] += 1
                if (count := names[definition["name"]]) > 1:
                    definition["name"] += f"_{count}"
                definitions.append(definition)
    return definitions


def _operation(document: dict[str, Any], route: str, method: str, item: dict[str, Any]) -> dict[str, Any]:
    operation = mapping(item[method])
    name = text(operation.get("operationId")) or re.sub(r"\W+", "_", f"{method} {route}").strip("_")
    said = dict.fromkeys(filter(None, (text(operation.get("summary")), text(operation.get("description")))))
    tags = strings(operation.get("tags"))
    responses = mapping(operation.get("responses"))
    success = next((response for code, response in responses.items() if str(code).startswith("2")), None)
    try:
        output = _Inliner(document).schema(_content_schema(_resolve(document, success)))
    except InputError:
        output = None  # A tool can be called without knowing the shape of its answer.
    return {
        "name": name,
        "description": "\n".join([*said, f"{method.upper()} {route}"]),
        "input_schema": _input_schema(document, item, operation),
        "output_schema": output,
        "category": tags[0] if tags else None,
        "tags": list(tags),
        "annotations": {"readOnlyHint": method in ("get", "head", "options")},
    }


def _input_schema(document: dict[str, Any], item: dict[str, Any], operation: dict[str, Any]) -> dict[str, Any]:
    """The parameters and the body's fields side by side. A body that does not fit there goes under `body`."""
    inliner = _Inliner(document)
    listed = [
        each for owner in (item, operation) if isinstance(owner.get("parameters"), list) for each in owner["parameters"]
    ]
    resolved = [_resolve(document, parameter) for parameter in listed]
    parameters = {(str(each["name"]), str(each.get("in"))): each for each in resolved if "name" in each}
    properties: dict[str, Any] = {}
    required: list[str] = []
    for (name, place), parameter in parameters.items():
        key = f"{name}_{place}" if name in properties else name
        properties[key] = mapping(inliner.schema(parameter.get("schema") or _content_schema(parameter)))
        if description := text(parameter.get("description")):
            properties[key]["description"] = description
        if parameter.get("required") is True or place == "path":
            required.append(key)

    body = _resolve(document, operation.get("requestBody"))
    if schema := mapping(inliner.schema(_content_schema(body))):
        fields = mapping(schema.get("properties"))
        if fields and not fields.keys() & properties.keys() and not schema.keys() & {"allOf", "anyOf", "oneOf"}:
            properties |= fields
            required += strings(schema.get("required"))
        else:
            key = "request_body" if "body" in properties else "body"
            properties[key] = schema
            required += [key] if body.get("required") is True else []
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _content_schema(owner: dict[str, Any]) -> Any:
    content = mapping(owner.get("content"))
    media = next((media for kind, media in content.items() if "json" in kind), next(iter(content.values()), None))
    return mapping(media).get("schema") or {}


def _resolve(document: dict[str, Any], value: Any) -> dict[str, Any]:
    """Follow `$ref` within the document. No other file or address is ever opened."""
    for _ in range(MAX_NESTING):
        if not isinstance(reference := mapping(value).get("$ref"), str):
            return mapping(value)
        if not reference.startswith("#/"):
            raise InputError(f"the reference {reference!r} leaves the document; bundle it into one file")
        target: Any = document
        try:
            for part in unquote(reference[2:]).split("/"):
                target = target[int(part) if isinstance(target, list) else part.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise InputError(f"the reference {reference!r} points at nothing") from None
        value = mapping(target) | {key: item for key, item in value.items() if key != "$ref"}
    raise InputError("its references go round in a circle")


class _Inliner:
    """Writes references out, since not every provider takes them. A type within itself is left as a bare outline."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._allowance = _REFERENCES_PER_SCHEMA

    def schema(self, value: Any, inside: tuple[str, ...] = (), depth: int = 0) -> Any:
        if isinstance(value, list):
            return [self.schema(item, inside, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(reference := value.get("$ref"), str):
            value = _resolve(self._document, value)
            nested = "properties" in value or "items" in value or value.keys() & {"allOf", "anyOf", "oneOf"}
            self._allowance -= bool(nested)
            if reference in inside or depth > MAX_NESTING // 4 or (nested and inside and self._allowance < 0):
                return {key: value[key] for key in ("type", "description") if key in value}
            inside = (*inside, reference)
        schema: dict[str, Any] = {}
        for key, item in value.items():
            if key in _SCHEMA_MAPS:
                schema[key] = {name: self.schema(each, inside, depth + 2) for name, each in mapping(item).items()}
            elif key not in _NOT_SCHEMA and not str(key).startswith("x-"):
                schema[key] = item if key in _LITERALS else self.schema(item, inside, depth + 1)
        if schema.pop("nullable", False) is True and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
        return schema
