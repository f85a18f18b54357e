"""Splits a SKILL.md into its fields and its body, and repairs the frontmatter that people really write."""

import re
from contextlib import suppress
from textwrap import dedent
from typing import Any, NamedTuple

from discovery.errors import InputError
from discovery.limits import MAX_NESTING
from discovery.sources.documents import MalformedError, parse_json, parse_yaml

MAX_FRONTMATTER_CHARACTERS = 64_000

_KEY = r"""["']?([A-Za-z_][\w.-]*)["']?[ \t]*:(?!//)"""
_GATE = (
    r"""["']?(disable.?model.?invocation|user.?invocable|allow_implicit_invocation|review_gate"""
    r"""|metadata|requires\w*|depends_on|(?:any)?bins|env|config|os|platforms|globs)["']?[ \t]*:"""
)
_OPENING = re.compile(r"\s*-{3,}[ \t]*\n|(?=(?:name|description):)")
_LATE_OPENING = re.compile(r"((?:.*\n){1,8}?)-{3,}[ \t]*\n(?=(?:name|description):)")
_FENCE = re.compile(r"^(?:-{3,}|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_MORE_FIELDS = re.compile(r"(?:.+\n)+?(?=-{3,}[ \t]*$)", re.MULTILINE)
_PROSE = re.compile(rf"\n(?=\n(?:#|(?!{_KEY})[^\s-])|# )")
_ENTRY = re.compile(rf'^(?<!\{{\n)(?!(?<=,\n)"){_KEY}', re.MULTILINE)  # Not a key within unindented JSON.
_ITEM = re.compile(r"^-(?=\s)", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^#.*\n?", re.MULTILINE)
_GATE_ON_A_LINE = re.compile(rf"^[ \t-]*{_GATE}", re.MULTILINE | re.IGNORECASE)
_GATE_AT_THE_MARGIN = re.compile(rf"\n{_GATE}", re.IGNORECASE)
_GATE_IN_BRACES = re.compile(rf"[{{,\s]{_GATE}", re.IGNORECASE)
# Valid YAML that loses words: `issue #12` starts a comment, and `!` or `&` a tag or an anchor.
_CUT_DESCRIPTION = re.compile(r"""^description:[ \t]+(?:[!&]|[^\s"'|>].* #\S)""", re.MULTILINE)


class Frontmatter(NamedTuple):
    """A SKILL.md, taken apart."""

    fields: dict[str, Any]
    """As written. A YAML scalar stays text, so `version: 1.10` is not 1.1."""
    body: str
    repairs: tuple[str, ...] = ()
    """What was wrong with the file, if anything."""


def parse_frontmatter(text: str) -> Frontmatter:
    """Take a SKILL.md apart. Raises `InputError` past a limit, or if a repair would lose a requirement or a flag."""
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    repairs: list[str] = []
    preamble = ""
    if opening := _OPENING.match(text):
        if not opening[0]:
            repairs.append("the frontmatter has no opening ---")
    elif opening := _LATE_OPENING.match(text):
        preamble = opening[1]
        repairs.append("the frontmatter is not at the top of the file")
    else:
        return Frontmatter({}, _trim(text), ("it has no frontmatter",))

    rest = text[opening.end() :]
    if fence := _FENCE.search(rest):
        header, body = rest[: fence.start()], rest[fence.end() :]
    else:
        header, body = _cut_at_prose(rest)
        repairs.append("the frontmatter has no closing ---")
    try:
        fields = _parse_strictly(header)
    except MalformedError as error:
        repairs.append(str(error))
        if fence:
            header, body = _find_true_end(header, fence[0], body)
        fields = repair_fields(header)
    return Frontmatter(fields, _trim(preamble + body), tuple(repairs))


def repair_fields(header: str) -> dict[str, Any]:
    """Read a mapping that is not valid YAML one entry at a time, so that a fault stays within its own value."""
    return _repair_mapping(dedent(header.expandtabs(2).replace("\xa0", " ")), 1)


def _parse_strictly(header: str) -> dict[str, Any]:
    if len(header) > MAX_FRONTMATTER_CHARACTERS:
        raise InputError(f"its frontmatter is longer than the limit of {MAX_FRONTMATTER_CHARACTERS:,} characters")
    fields = parse_yaml("\n" + header, typed=False)  # The extra line makes line numbers those of the file.
    if not isinstance(fields, dict | None):
        raise MalformedError("the frontmatter is not a mapping")
    if _CUT_DESCRIPTION.search(header):
        raise MalformedError("YAML would drop part of the description; put it in quotes")
    fields = fields or {}
    for gate in _GATE_AT_THE_MARGIN.finditer(header):
        if gate[1] not in fields and gate[0].strip() in str(fields):
            raise MalformedError(f"an unclosed quote swallows {gate[1]!r}")
    return fields


def _find_true_end(header: str, fence: str, body: str) -> tuple[str, str]:
    """The first `---` after broken frontmatter may lie within a value, or be a rule in the body."""
    more = _MORE_FIELDS.match(body, endpos=MAX_FRONTMATTER_CHARACTERS)
    if more and (_ENTRY.search(more[0]) or more[0].rstrip().endswith(('"', "'"))):
        return f"{header}  {fence}{more[0]}", body[more.end() :].partition("\n")[2]
    kept, prose = _cut_at_prose(header)
    return kept, f"{prose}{fence}{body}" if prose else body


def _cut_at_prose(text: str) -> tuple[str, str]:
    """Split where the fields give way to Markdown, but never ahead of a requirement or a flag."""
    gates = [gate.end() for gate in _GATE_ON_A_LINE.finditer(text.partition("\n```")[0])]
    prose = _PROSE.search(text, max(gates, default=0))
    if prose:
        return text[: prose.end()], text[prose.end() :]
    return (text, "") if _ENTRY.search(text) else ("", text)


def _repair_mapping(block: str, depth: int) -> dict[str, Any]:
    stray, *parts = _ENTRY.split(_COMMENT_LINE.sub("", block))
    _refuse_if_gate(_GATE_IN_BRACES.search(" " + stray))
    fields: dict[str, Any] = {}
    for key, source in zip(parts[::2], parts[1::2], strict=True):
        value = _repair_value(key, source, depth)
        if fields.setdefault(key, value) != value:
            _refuse_if_gate(_GATE_IN_BRACES.search(f" {key}:{source}"))
    return fields


def _repair_value(key: str, source: str, depth: int) -> Any:
    """Read what follows a key or a dash: as JSON5, as YAML, as a block to repair in turn, or else as plain text."""
    if depth > MAX_NESTING:
        raise InputError(f"it is nested more than {MAX_NESTING} levels deep")
    if source.lstrip().startswith(("{", "[", '"')):
        with suppress(MalformedError):
            return parse_json(source)
    with suppress(MalformedError):
        fields = _parse_strictly(f"{key}: {source}")
        if len(fields) == 1:
            return fields[key]
    _refuse_if_gate(_GATE_AT_THE_MARGIN.search(source))
    same_line, _, below = source.partition("\n")
    same_line, block = re.sub(r"^(#.*|[|>][-+]?)$", "", same_line.strip()), dedent(_COMMENT_LINE.sub("", below))
    if not same_line and key != "description":
        block = dedent(_COMMENT_LINE.sub("", block)).lstrip("\n")
        if _ITEM.match(block):
            return [_repair_value("item", item, depth + 1) for item in _ITEM.split(block)[1:]]
        if _ENTRY.match(block):
            return _repair_mapping(block, depth + 1)
    if key == "item" and _ENTRY.match(same_line):
        return _repair_mapping(dedent(" " + source), depth + 1)
    value = " ".join(f"{same_line} {block}".split())
    if key == "description":
        _refuse_if_gate(_GATE_ON_A_LINE.search(block))
    else:
        _refuse_if_gate(_GATE_IN_BRACES.search(" " + value))
        value = value.partition(" # ")[0]
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value


def _refuse_if_gate(gate: re.Match[str] | None) -> None:
    if gate:
        raise InputError(f"its frontmatter is not valid YAML around {gate[1]!r}, and a repair could lose that setting")


def _trim(body: str) -> str:
    return body.lstrip("\n").rstrip()
