"""What the hook does on each event."""

import json
import os
import re
from contextlib import chdir, suppress
from typing import TYPE_CHECKING, Any

import msgspec

from discovery.capability import CapabilityDescriptor
from discovery.errors import InputError
from discovery.integrations.hook.options import Options
from discovery.integrations.hook.session import Session, SessionFile
from discovery.skills.gate import gated, refusal_text
from discovery.traits import SkillTraits

if TYPE_CHECKING:
    from discovery.context.conversation import Conversation
    from discovery.engine import Engine

# Past Claude Code's limit in characters, or Codex's in tokens, the model would get only a preview.
MAX_CHARACTERS = 10_000
MAX_TOKENS = 2_500

_DISPATCH = (
    "The discovery server's call_readonly_capability runs the tools marked read-only, and call_capability the others.\n"
)
_DISPATCH_TOKENS = 30
_COMMAND = re.compile(r"/([\w:-]+)(?:\s|$)")


class Event(msgspec.Struct):
    """The fields that the hook reads. Both hosts send more."""

    hook_event_name: str = "UserPromptSubmit"
    session_id: str | None = None
    agent_id: str | None = None
    cwd: str | None = None
    prompt: str = ""
    source: str | None = None
    tool_name: str = ""
    tool_input: Any = None


def answer(payload: bytes, options: Options) -> dict[str, str] | None:
    """The `hookSpecificOutput` for an event, or None to add nothing."""
    try:
        # Unlike msgspec, json accepts the half of an emoji that a host leaves when it cuts a text.
        event = msgspec.convert(json.loads(payload.decode("utf-8-sig", "replace")), Event)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"Standard input is not a hook event: {error}.") from None
    name, file = event.hook_event_name, SessionFile(event.session_id, event.agent_id)
    if name == "PostCompact" or (name == "SessionStart" and event.source in ("compact", "clear")):
        file.forget()
    if name not in ("UserPromptSubmit", "PreToolUse"):
        return None
    # Claude Code's `cwd` follows the agent's shell, and the project's skills don't.
    folders = (os.environ.get("CLAUDE_PROJECT_DIR"), event.cwd, ".")
    with chdir(next(filter(os.path.isdir, filter(None, folders)))):
        output = (_on_prompt if name == "UserPromptSubmit" else _on_tool)(event, file, options)
    return output and {"hookEventName": name, **output}


def _on_prompt(event: Event, file: SessionFile, options: Options) -> dict[str, str] | None:
    from discovery.index.language import is_foreign
    from discovery.integrations.hook.opening import open_engine, prepare_in_background

    engine = open_engine(options)
    chat = _resume(engine, file.read(), options)
    text = ""
    command = _COMMAND.match(event.prompt)
    expanded_by_host = command and _note_loaded(engine, chat, command[1])
    if event.prompt.strip() and not expanded_by_host:
        result = chat.discover(event.prompt.encode(errors="replace").decode())
        remote = options.mcp_config and any(tool.server and not tool.path for tool in result.exported.values())
        text = result.text + (_DISPATCH if remote else "")
    if not engine.ready:
        prepare_in_background(options, "main")
    elif engine.untranslated or (engine.config.multilingual and is_foreign(event.prompt)):
        prepare_in_background(options, "multilingual")
    with suppress(OSError):  # Without its memory the hook repeats itself, which beats adding nothing.
        file.write(_session(engine, chat))
    return {"additionalContext": text} if text else None


def _on_tool(event: Event, file: SessionFile, options: Options) -> dict[str, str] | None:
    if not event.session_id:  # The retry could not be told from the first call.
        return None
    session = file.read()
    arguments = event.tool_input if isinstance(event.tool_input, dict) else {"input": event.tool_input}
    loading = _skill_being_loaded(event.tool_name, arguments)
    if session.globs is not None and not loading:
        armed = [
            CapabilityDescriptor(kind="skill", name=id, traits=SkillTraits(globs=globs))
            for id, globs in session.globs.items()
        ]
        if not gated(armed, event.tool_name, arguments, cwd=event.cwd):
            return None
    from discovery.integrations.hook.opening import open_engine

    engine = open_engine(options)
    catalog, chat = engine.catalog, _resume(engine, session, options)
    if loading:
        _note_loaded(engine, chat, loading)
    entries = catalog.entries if engine.config.path_gate else ()
    matches = gated(entries, event.tool_name, arguments, chat.loaded, event.cwd)
    for id in matches:
        chat.load(id)
    file.write(_session(engine, chat))  # If this fails the call goes ahead, because its retry would be refused too.
    if not matches:
        return None
    reason = _fitted(refusal_text((catalog[id], path) for id, path in matches.items()), [catalog[id] for id in matches])
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def _resume(engine: "Engine", session: Session, options: Options) -> "Conversation":
    """The host lists what exists, so there is no overview."""
    tiers, spare = engine.config.tiers, bool(options.mcp_config)
    limits: dict[str, Any] = {
        "budget": min(tiers.budget, MAX_TOKENS - spare * _DISPATCH_TOKENS),
        "max_characters": min(tiers.max_characters or MAX_CHARACTERS, MAX_CHARACTERS - spare * len(_DISPATCH)),
        "overview_tokens": 0,
    }
    with suppress(InputError):  # The state is damaged, or from a newer release.
        return engine.conversation(session.conversation, **limits)
    return engine.conversation(**limits)


def _session(engine: "Engine", chat: "Conversation") -> Session:
    entries, loaded = engine.catalog.entries if engine.config.path_gate else (), chat.loaded
    globs = {e.id: e.traits.globs for e in entries if e.traits and e.traits.globs and e.id not in loaded}
    return Session(conversation=chat.to_dict(), globs=globs)


def _skill_being_loaded(tool: str, arguments: dict[str, Any]) -> str | None:
    whole = tool.endswith("load_capability") and not arguments.get("section") and not arguments.get("file")
    name = arguments.get("name") if whole else arguments.get("skill") if tool == "Skill" else None
    return name if isinstance(name, str) else None


def _note_loaded(engine: "Engine", chat: "Conversation", name: str) -> bool:
    """Remember that the model gets a skill by another route. False if no skill has that name."""
    skills = [id for id in engine.catalog.named(name) if engine.catalog.entry(id).kind == "skill"]
    if len(skills) == 1:
        chat.load(skills[0])
    return len(skills) == 1


def _fitted(reason: str, skills: list[CapabilityDescriptor]) -> str:
    if len(reason) <= MAX_CHARACTERS:
        return reason
    places = ", ".join(repr(skill.path or skill.id) for skill in skills)[: MAX_CHARACTERS // 2]
    ending = f"\n\n[Cut short. Read the rest before you go on, from the file or with load_capability: {places}]"
    return reason[: MAX_CHARACTERS - len(ending)] + ending
