"""Reads a CAPABILITY.yaml, with the schema and the skill that lie beside it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from discovery.errors import InputError
from discovery.limits import MAX_SKILL_BYTES
from discovery.skills.dialects import read_skill
from discovery.sources.documents import parse_json, parse_yaml, read_text
from discovery.sources.fields import text
from discovery.sources.origin import Reading
from discovery.sources.tools import describe
from discovery.traits import NO_TRAITS


def read_manifest(path: str, source: str | None, companions: Sequence[str]) -> Reading:
    """Read a manifest. It may refer only to `companions`, the files of its own folder."""
    fields = parse_yaml(read_text(path, MAX_SKILL_BYTES))
    if not isinstance(fields, dict):
        raise InputError("it is not a mapping with a name, a kind and a description")
    if absent := [key for key in ("name", "kind", "description") if not fields.get(key)]:
        raise InputError(f"it has no {' and no '.join(absent)}")
    folder = Path(path).parent

    def companion(key: str, default: str) -> str | None:
        named = text(fields.get(key))
        wanted = os.path.normpath(folder / (named or default)).lower()
        file = next((file for file in companions if file.lower() == wanted), None)
        if named and not file:
            raise InputError(f"its {key}, {named!r}, is not a file in its own folder")
        return file

    if not isinstance(fields.get("inputSchema"), dict) and (schema := companion("inputSchema", "schema.json")):
        try:
            fields["inputSchema"] = parse_json(read_text(schema))
        except InputError as error:
            raise InputError(f"{Path(schema).name}: {error}") from error
    capability = describe(fields, path=path, source=source)
    if not (file := companion("skillContent", "SKILL.md")):
        return Reading([capability])

    sidecar = next((each for each in companions if Path(each) == folder / "agents/openai.yaml"), None)
    try:
        (skill,), _ = read_skill(file, source, sidecar)
    except InputError as error:
        raise InputError(f"{Path(file).name}: {error}") from error
    own, inherited = capability.traits or NO_TRAITS, skill.traits or NO_TRAITS
    traits = msgspec.structs.replace(
        inherited,
        enabled=own.enabled,
        model_invocable=own.model_invocable and inherited.model_invocable,
        secrets=(*own.secrets, *inherited.secrets),
        checksum=0,
    )
    depends_on = (*capability.depends_on, *skill.depends_on)
    return Reading([replace(capability, content=skill.content, depends_on=depends_on, traits=traits)])
