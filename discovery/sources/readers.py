"""Picks the reader for a file or an object, and turns a bad file into a problem."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from discovery.capability import CapabilityDescriptor, Problem, name_key
from discovery.errors import InputError
from discovery.skills.dialects import read_skill
from discovery.sources.documents import MalformedError, parse_json, parse_yaml, read_text
from discovery.sources.manifest import read_manifest
from discovery.sources.openapi import is_openapi, operations
from discovery.sources.origin import Reading
from discovery.sources.roots import Root
from discovery.sources.tools import describe, find_listing
from discovery.sources.walk import Found
from discovery.traits import SkillTraits

# A file in a folder is reported as broken only if its name or its text shows that it was meant for us.
_MEANT_FOR_US = re.compile(
    r"""(?:input_?schema|openapi|swagger)["']?\s*:|(?:kind|type)["']?\s*:\s*["']?(?:tool|skill|function|extension|channel|voice)\b"""
    r"""|parameters["']?\s*:\s*\{?\s*["']?(?:type|properties)\b""",
    re.IGNORECASE,
)
_TOOL_FILE = re.compile(r"(?<![a-z])(?:tools?|functions|capabilities|openapi)(?![a-z])", re.IGNORECASE)
_OPEN_ARRAY = re.compile(r"\s*\[[ \t]*\n")
_PLAIN_FILE_NAMES = ("tools", "toolslist", "openapi")
_TIERS = re.compile(r"[/\\]\.?(curated|community)[/\\]")


def read_found(found: Found, root: Root, root_path: str) -> Reading:
    """Read one file. It never raises for what the file holds."""
    tier = _TIERS.search(found.path, max(len(root_path) - 1, 0))
    source = root.label or (tier[1] if tier else _label(root_path, found))
    try:
        if found.form == "skill":
            return read_skill(found.path, source, *found.companions)
        if found.form == "manifest":
            return read_manifest(found.path, source, found.companions)
        return _read_data(found, source, root.server)
    except InputError as error:
        return Reading((), [Problem(found.path, str(error))])


def read_object(source: Any) -> Sequence[CapabilityDescriptor]:
    """Describe a function, a definition, a listing, an OpenAPI document, or an SDK's model of one of these."""
    if hasattr(source, "model_dump") and not callable(source):
        source = source.model_dump(mode="json", by_alias=True, exclude_none=True)
    if callable(source):
        from discovery.sources.functions import tool_from_function

        return [tool_from_function(source)]
    if not isinstance(source, Mapping | list | tuple):
        kind = type(source).__name__
        raise InputError(f"A source is a path, a descriptor, a tool definition or a function, not a {kind}.")
    if not isinstance(source, Mapping):
        return [capability for item in source for capability in read_object(item)]
    document = dict(source)
    try:
        listing = find_listing(document)
        definitions = operations(document) if is_openapi(document) else listing.definitions
        return [describe(definition, server=listing.server) for definition in definitions]
    except InputError as error:
        raise InputError(f"A definition with the keys {', '.join(map(str, document))} is unusable: {error}.") from error


def _label(root_path: str, found: Found) -> str:
    """A list of tools is labelled by its own name, and a skill by its root's."""
    if found.form in ("named", "data"):
        return Path(found.path).stem
    return Path(root_path).parent.name if root_path == found.path else Path(root_path).name


def _read_data(found: Found, source: str, server: str | None) -> Reading:
    file = Path(found.path)
    named = found.form == "named"
    likely = named or bool(_TOOL_FILE.search(file.stem)) or file.parent.name == "tools"
    text = ""
    problems: list[Problem] = []
    try:
        text = read_text(found.path)
        if not likely and not _MEANT_FOR_US.search(text) and "tools" not in text:
            return Reading(())
        document = _parse(text, file, problems)
    except InputError:
        if likely or _MEANT_FOR_US.search(text):
            raise
        return Reading(())

    one_server = is_openapi(document)
    if one_server:
        definitions: Sequence[Any] = operations(document, lambda cause: problems.append(Problem(found.path, cause)))
    else:
        listing = find_listing(document)
        if not named and not listing.is_recognised(likely):
            return Reading((), problems if likely else ())
        definitions, server, one_server = listing.definitions, server or listing.server, listing.is_reply
        if listing.partial:
            problems.append(Problem(found.path, "the reply has a nextCursor, so the server's later pages are missing"))
    # The name is only a guess, so it is not used until another server offers a tool of the same name.
    guess = file.parent.name if name_key(file.stem) in _PLAIN_FILE_NAMES else file.stem
    traits = SkillTraits(presumed_server=guess) if one_server and not server else None
    capabilities = []
    for number, definition in enumerate(definitions, 1):
        try:
            capabilities.append(describe(definition, server=server, path=found.path, source=source, traits=traits))
        except InputError as error:
            problems.append(Problem(found.path, f"item {number}: {error}"))
    return Reading(capabilities, problems)


def _parse(text: str, file: Path, problems: list[Problem]) -> Any:
    suffix = file.suffix.lower()
    if not text or text.isspace():
        raise InputError("it is empty")
    if suffix in (".yaml", ".yml"):
        return parse_yaml(text)
    if suffix not in (".jsonl", ".ndjson") or _OPEN_ARRAY.match(text):
        return parse_json(text)
    items = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            items += [parse_json(line, number)] if line.strip() and not line.startswith(("#", "//")) else []
        except MalformedError as error:
            problems.append(Problem(str(file), str(error)))
        except InputError as error:
            problems.append(Problem(str(file), f"line {number}: {error}"))
    return items
