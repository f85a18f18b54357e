"""Describes a Python function as a tool, from its annotations and its docstring."""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any

import docstring_parser
import pydantic
from pydantic.json_schema import GenerateJsonSchema

from discovery.capability import CapabilityDescriptor
from discovery.errors import InputError


class _Schema(GenerateJsonSchema):
    """Leaves out titles that repeat a name, and lets a type that JSON cannot express stand as any value."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}


def tool_from_function(function: Callable[..., Any]) -> CapabilityDescriptor:
    """Describe a function, a method or a partial. Google, NumPy and Sphinx docstrings give the parameters' text."""
    bound = function.keywords if isinstance(function, functools.partial) else {}
    inner = inspect.unwrap(function.func if isinstance(function, functools.partial) else function)
    name = getattr(function, "__name__", None) or getattr(inner, "__name__", type(inner).__name__)
    if name == "<lambda>":
        raise InputError("A lambda has no name to be called by. Use def.")
    docstring = docstring_parser.parse(inspect.getdoc(inner) or "")
    described = {parameter.arg_name: parameter.description for parameter in docstring.params}
    try:
        # A partial's bound arguments are the host's business, and may be secrets.
        parameters = [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            and parameter.name not in (*bound, "self", "cls")
        ]
        # Aliases let a parameter have a name that a model's field cannot, such as `json` or `_id`.
        fields: dict[str, Any] = {
            f"field_{number}": (
                _annotation(parameter, inner),
                pydantic.Field(alias=parameter.name)
                if parameter.default is parameter.empty
                else pydantic.Field(parameter.default, alias=parameter.name),
            )
            for number, parameter in enumerate(parameters)
        }
        model = pydantic.create_model(name, __config__=pydantic.ConfigDict(arbitrary_types_allowed=True), **fields)
        schema = model.model_json_schema(schema_generator=_Schema)
    except (TypeError, ValueError, pydantic.PydanticUserError) as error:
        raise InputError(f"The parameters of {name} cannot be described: {error}") from error
    del schema["title"]
    for key, field in schema["properties"].items():
        if described.get(key):
            field.setdefault("description", described[key])
    description = "\n\n".join(filter(None, (docstring.short_description, docstring.long_description)))
    return CapabilityDescriptor(kind="tool", name=name, description=description, input_schema=schema)


def _annotation(parameter: inspect.Parameter, function: Any) -> Any:
    """Each annotation is resolved on its own, so one that exists only for type checkers costs no other its type."""

    def holder() -> None: ...

    if parameter.annotation is parameter.empty:
        return Any
    holder.__annotations__ = {"value": parameter.annotation}
    try:
        module = inspect.getmodule(function)
        names = getattr(function, "__globals__", vars(module) if module else {})
        return typing.get_type_hints(holder, names, include_extras=True)["value"]
    except (NameError, AttributeError, SyntaxError):
        return Any
