"""Checks a model's arguments against a tool's schema."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import referencing
from jsonschema import Draft202012Validator, exceptions, validators

_ERRORS_SHOWN = 5


def faults(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> list[str]:
    """How the arguments break the schema. A schema that is itself broken leaves that to the tool."""
    try:
        # The default registry would download a remote $ref.
        validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=referencing.Registry())
        errors = list(islice(validator.iter_errors(arguments), _ERRORS_SHOWN))
    except Exception:  # A bad keyword, a pattern in another dialect or a dangling $ref each raise their own type.
        return []
    best = [exceptions.best_match([error]) for error in errors]
    return [f"{error.json_path}: {error.message[:300]}" for error in best]
