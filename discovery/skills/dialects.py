"""Reads a SKILL.md of any harness into one descriptor."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import xxhash

from discovery.capability import CapabilityDescriptor, Problem
from discovery.errors import InputError
from discovery.limits import MAX_SKILL_BYTES
from discovery.skills.frontmatter import parse_frontmatter, repair_fields
from discovery.sources.documents import MalformedError, parse_json, read_text
from discovery.sources.fields import first, flag, mapping, strings, text, words
from discovery.sources.origin import Reading
from discovery.traits import InstallSpec, SkillTraits, platform_name

# Within a family the newest namespace replaces the older ones whole.
_FAMILIES = (("openclaw", "clawdbot", "moltbot", "clawdis"), ("wunderland", "agentos"), ("hermes",))
_PARAGRAPH = re.compile(r"^[ \t>]*+((?![#|<`]|[-=*_]{3}|!\[)\S.*(?:\n(?![#`]|-{3})[ \t]*\S.*)*)", re.MULTILINE)
_NOT_PROSE = re.compile(r"^```.*?(?:^```|\Z)|<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)
_TIGHT_KEY = re.compile(r"\w+:(?!//)\S")  # To YAML, `bins:[gh]` is text.
_DESCRIPTION_LENGTH = 300
_NAME_LENGTH = 200


class _Fields:
    """A skill's fields, wherever its dialect keeps them: at the top, under a namespace, or in `metadata`."""

    def __init__(self, top: dict[str, Any], repairs: list[str]) -> None:
        self.repairs = repairs
        metadata = self._nested(top.get("metadata"))
        spaces = [self._nested(first(metadata, *family) or first(top, *family)) for family in _FAMILIES]
        self._values: dict[str, list[Any]] = {}
        for layer in (top, *spaces, metadata):
            for key, value in layer.items():
                if value is not None:
                    self._values.setdefault(key.lower().replace("-", "").replace("_", ""), []).append(value)
        for requires in self.all("requires"):
            for key, value in self._nested(requires).items():
                self._values.setdefault(f"requires.{key.lower().replace('_', '')}", []).append(value)

    def all(self, *keys: str) -> list[Any]:
        """Every value under these keys, which are given in lower case and without separators."""
        return [value for key in keys if key in self._values for value in self._values[key]]

    def text(self, *keys: str) -> str | None:
        values = self.all(*keys)
        return text(values[0]) if values else None

    def strings(self, *keys: str) -> tuple[str, ...]:
        values = self.all(*keys)
        return tuple(dict.fromkeys(item for value in values for item in strings(value))) if values else ()

    def words(self, *keys: str) -> tuple[str, ...]:
        values = self.all(*keys)
        return tuple(dict.fromkeys(item for value in values for item in words(value))) if values else ()

    def says(self, key: str, answer: bool, *, if_unclear: bool = True) -> bool:
        """Whether any layer gives this answer. By default an unreadable value counts, so a typo keeps a restriction."""
        for value in self._values.get(key, ()):
            if flag(value) is None:
                self.repairs.append(f"{text(value)!r} is neither true nor false; the more careful reading is used")
            if flag(value) is answer or (if_unclear and flag(value) is None):
                return True
        return False

    def _nested(self, value: Any) -> dict[str, Any]:
        """A mapping, which the spec's rule of text-only metadata makes some authors write as JSON text."""
        if isinstance(value, str) and value.lstrip().startswith("{"):
            try:
                value = parse_json(value)
            except MalformedError:
                value = repair_fields(f"metadata: {value}")["metadata"]
        elif isinstance(value, str) and _TIGHT_KEY.match(value):
            value = repair_fields(value)
        elif isinstance(value, list):
            value = {key: item for each in value for key, item in mapping(each).items()}
        return mapping(value)


def read_skill(path: str, source: str | None = None, sidecar: str | None = None) -> Reading:
    """Read one skill file, and Codex's `agents/openai.yaml` if it has one. Raises `InputError` if it is unusable."""
    return _read(read_text(path, MAX_SKILL_BYTES), path, source, _read_sidecar(sidecar) if sidecar else {})


def skill_from_text(content: str, name: str = "skill", source: str | None = None) -> CapabilityDescriptor:
    """Describe a SKILL.md that is not on disk. `name` is used if it gives none. Raises `InputError` if unusable."""
    if len(content) > MAX_SKILL_BYTES:
        raise InputError(f"it is longer than the limit of {MAX_SKILL_BYTES:,} characters")
    storable = content.encode("utf-8", "replace").decode()
    return replace(_read(storable, f"{name}/SKILL.md", source, {}).capabilities[0], path=None)


def _read(content: str, path: str, source: str | None, codex: dict[str, Any]) -> Reading:
    top, body, found = parse_frontmatter(content)
    repairs = list(found)
    fields = _Fields(top, repairs)

    name = text(top.get("name") or top.get("Name"))
    if not name or len(name) > _NAME_LENGTH:
        file = Path(path)
        name = file.parent.name if file.stem.lower() == "skill" else file.stem
        if top:
            repairs.append(f"it has no usable name, so it is called {name!r}")
    description = fields.text("description", "shortdescription", "summary", "whentouse")
    if not description:
        description = _opening_words(body)
        repairs.append("it has no description, so its first paragraph is used")

    traits = _traits(fields, codex, xxhash.xxh3_64_intdigest(content.encode()) >> 1)
    needed = fields.words("requirestools", "toolsrequired", "requirestoolsets", "requires.tools")
    skill = CapabilityDescriptor(
        kind="skill",
        name=" ".join(name.split()),
        description=description,
        content=body,
        category=fields.text("category") or next(iter(fields.strings("categories")), None),
        tags=tuple(dict.fromkeys((*fields.strings("tags"), *traits.bins, *traits.any_bins))),
        depends_on=(
            *needed,
            *fields.strings("dependson", "requires.skills", "requiresskills"),
            *strings(mapping(codex.get("dependencies")).get("tools")),
        ),
        keywords=(*fields.strings("triggers", "keywords"), *filter(None, map(text, fields.all("whentouse")))),
        related=fields.strings("relatedskills", "related", "seealso"),
        path=path,
        source=source,
        traits=traits,
    )
    return Reading([skill], [Problem(path, "; ".join(repairs), "repaired")] if repairs else ())


def _traits(fields: _Fields, codex: dict[str, Any], checksum: int) -> SkillTraits:
    implicit = mapping(codex.get("policy")).get("allow_implicit_invocation", True)
    legacy_secrets = [name for each in fields.all("prerequisites") for name in words(mapping(each).get("env_vars"))]
    return SkillTraits(
        model_invocable=not fields.says("disablemodelinvocation", True) and flag(implicit) is True,
        user_invocable=not fields.says("userinvocable", False),
        os=_platforms(fields),
        bins=fields.words("requires.bins"),
        any_bins=fields.words("requires.anybins"),
        env=fields.words("requires.env"),
        config=fields.words("requires.config"),
        always=fields.says("always", True, if_unclear=False),
        fallback_for=fields.words("fallbackfortools", "fallbackfortoolsets"),
        secrets=(*fields.words("requiressecrets", "requiredenvironmentvariables"), *legacy_secrets),
        primary_env=fields.text("primaryenv"),
        key=fields.text("skillkey"),
        install=tuple(spec for specs in fields.all("install") for spec in _install_specs(specs)),
        globs=fields.strings("globs"),
        paths=fields.strings("paths"),
        review_gate=fields.says("reviewgate", True),
        allowed_tools=fields.words("allowedtools"),
        arguments=fields.words("arguments"),
        argument_hint=fields.text("argumenthint"),
        command_tool=fields.text("commandtool") if fields.text("commanddispatch") == "tool" else None,
        display_name=fields.text("displayname") or text(mapping(codex.get("interface")).get("display_name")),
        emoji=fields.text("emoji"),
        homepage=fields.text("homepage"),
        checksum=checksum,
    )


def _platforms(fields: _Fields) -> tuple[str, ...]:
    """`platforms` also lists harnesses or social networks in the wild, so only operating systems count there."""
    named = [platform_name(name) for name in fields.words("os", "requires.os")]
    named += [name for name in map(platform_name, fields.words("platforms")) if name in ("darwin", "linux", "win32")]
    return () if {"all", "any"}.intersection(named) else tuple(dict.fromkeys(named))


def _install_specs(value: Any) -> list[InstallSpec]:
    specs = []
    for spec in map(mapping, value if isinstance(value, list) else [value]):
        kind = text(first(spec, "kind", "type"))
        target = text(first(spec, "formula", "cask", "package", "module", "url"))
        if kind and target:
            strip = text(spec.get("stripComponents")) or ""
            specs.append(
                InstallSpec(
                    kind="cask" if "cask" in spec and "formula" not in spec else kind.lower(),
                    target=target,
                    id=text(spec.get("id")),
                    label=text(spec.get("label")),
                    bins=words(spec.get("bins")),
                    os=tuple(map(platform_name, words(spec.get("os")))),
                    sha256=text(spec.get("sha256")),
                    archive=text(spec.get("archive")),
                    extract=flag(spec.get("extract")),
                    strip_components=int(strip) if strip.isdecimal() and len(strip) < 4 else None,
                    target_dir=text(spec.get("targetDir")),
                )
            )
    return specs


def _read_sidecar(path: str) -> dict[str, Any]:
    try:
        return parse_frontmatter(f"---\n{read_text(path, MAX_SKILL_BYTES).removeprefix('---')}\n---\n").fields
    except InputError as error:
        raise InputError(f"its agents/openai.yaml may hide it from the model, and {error}") from error


def _opening_words(body: str) -> str:
    """The first paragraph of prose, or else the title."""
    paragraph = _PARAGRAPH.search(_NOT_PROSE.sub("", body))
    opening = " ".join((paragraph[1] if paragraph else body.partition("\n")[0].strip("# ")).split())
    if not opening:
        raise InputError("it has neither a description nor a body")
    return opening if len(opening) <= _DESCRIPTION_LENGTH else opening[:_DESCRIPTION_LENGTH].rsplit(" ", 1)[0] + "…"
