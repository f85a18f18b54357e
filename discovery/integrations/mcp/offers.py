"""Asks a connected server for its tools and skills, and turns them into descriptors."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import anyio
from mcp import Client, MCPError
from mcp.extensions.skills.client import SkillsClientExtension
from mcp.extensions.skills.types import EXTENSION_ID, Skill
from mcp.types import Tool

from discovery.capability import CapabilityDescriptor
from discovery.errors import DiscoveryError, InputError
from discovery.integrations.mcp.secrets import Secrets
from discovery.limits import MAX_SKILL_BYTES
from discovery.skills.dialects import skill_from_text
from discovery.sources.tools import tool_from_definition

logger = logging.getLogger(__name__)

MAX_PAGES = 1000
_PARALLEL_READS = 8


@dataclass(frozen=True)
class RemoteTool:
    """A tool as its server defines it, and as the index holds it."""

    definition: Tool
    capability: CapabilityDescriptor

    @property
    def read_only(self) -> bool:
        """Whether its server says that it changes nothing."""
        return bool(self.definition.annotations and self.definition.annotations.read_only_hint)


@dataclass(frozen=True)
class RemoteSkill:
    """A skill as its server lists it, and as the index holds it."""

    entry: Skill
    capability: CapabilityDescriptor


async def list_tools(client: Client, server: str, secrets: Secrets) -> list[RemoteTool]:
    """Every tool on every page, once. Paging stops at a cursor that was already followed."""
    if client.server_capabilities.tools is None:
        return []
    definitions: dict[str, Tool] = {}
    cursor: str | None = None
    followed: set[str | None] = set()
    while cursor not in followed and len(followed) < MAX_PAGES:
        followed.add(cursor)
        page = await client.list_tools(cursor=cursor)
        definitions.update((tool.name, tool) for tool in page.tools)
        cursor = page.next_cursor
    if cursor is not None:
        logger.warning("%s: its tool list never ends; keeping the first %d tools", server, len(definitions))
    tools = []
    for name, definition in definitions.items():
        shown = secrets.hide(definition.model_dump(mode="json", by_alias=True, exclude_none=True))
        try:
            tools.append(RemoteTool(definition, tool_from_definition({**shown, "name": name}, server)))
        except DiscoveryError as error:
            logger.warning("%s: skipped the tool %r: %s", server, name, error)
    return tools


async def list_skills(client: Client, server: str, secrets: Secrets, known: Sequence[RemoteSkill]) -> list[RemoteSkill]:
    """The server's skills with their bodies. One in `known` whose digests are unchanged is not read again."""
    if EXTENSION_ID not in (client.server_capabilities.extensions or {}):
        return []
    try:
        entries = (await client.extension(SkillsClientExtension).list_skills()).skills
    except (MCPError, ValueError) as error:
        logger.warning("%s: its skills could not be listed: %s", server, error)
        return []
    found = {skill.entry.uri: skill for skill in known if skill.entry.resources != "dynamic" and skill.entry in entries}
    limiter = anyio.CapacityLimiter(_PARALLEL_READS)

    async def read(entry: Skill) -> None:
        try:
            async with limiter:
                text = secrets.hide(await read_skill_file(client, entry, "SKILL.md"))
            found[entry.uri] = RemoteSkill(entry, _describe(server, entry, text))
        except (MCPError, ValueError) as error:
            logger.warning("%s: skipped the skill %s: %s", server, entry.uri, error)

    async with anyio.create_task_group() as group:
        for entry in entries:
            if entry.uri not in found:
                group.start_soon(read, entry)
    return [found[entry.uri] for entry in entries if entry.uri in found]


async def read_skill_file(client: Client, entry: Skill, path: str) -> str:
    """One of a skill's files as text, checked against the digest in its listing."""
    file = await client.extension(SkillsClientExtension).read_file(entry, path, allow_dynamic=True)
    if len(file.content) > MAX_SKILL_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_SKILL_BYTES:,} bytes.")
    return file.text


def _describe(server: str, entry: Skill, text: str) -> CapabilityDescriptor:
    skill = skill_from_text(text, entry.name)
    root = entry.uri.removesuffix("SKILL.md")
    listed = [] if entry.resources == "dynamic" else entry.resources
    files = [unquote(resource.uri.removeprefix(root)) for resource in listed if resource.uri != entry.uri]
    content = f"{skill.content}\n\nBundled files: {', '.join(files)}" if files else skill.content
    # Names can repeat inside one server, and the URI's path cannot.
    id = f"skill:{server}/{root.partition('://')[2].strip('/')}"
    return dataclasses.replace(skill, id=id, server=server, content=content)
