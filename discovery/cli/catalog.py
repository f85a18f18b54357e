"""`list`, `read`, `prompt` and `copy`: the catalog without ranking."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from discovery.capability import KINDS, CapabilityDescriptor
from discovery.cli.options import ConfigFile, From, IndexDir, Json, open_engine, print_json
from discovery.context.definitions import define
from discovery.engine import Engine
from discovery.errors import InputError, NotFoundError, StorageError
from discovery.integrations.files import write_whole
from discovery.skills import files, prompts
from discovery.skills.availability import Scope
from discovery.skills.copies import copy_skills, is_untouched_copy
from discovery.skills.registry import SkillRegistry, matches
from discovery.sources.roots import is_within, workspace_folders
from discovery.sources.scan import roots_of

_SHOWN_PROBLEMS = 3
_NO_SKILLS = "The model can see no skills. `discovery check` says why."

Only = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Only these skills.")]


def list_(
    text: Annotated[str, typer.Argument(metavar="[TEXT]", help="Part of a name, description, tag or keyword.")] = "",
    kind: Annotated[str | None, typer.Option(help=f"One of {', '.join(KINDS)}.")] = None,
    category: Annotated[str | None, typer.Option(help="Only this category.")] = None,
    tag: Annotated[str | None, typer.Option(help="Only this tag.")] = None,
    source: Annotated[str | None, typer.Option(help="Only this source, such as workspace, user or curated.")] = None,
    all_: Annotated[bool, typer.Option("--all", help="Also what the model cannot see, with the reason.")] = False,
    as_json: Json = False,
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
) -> None:
    """List the skills and tools that the model can see.

    Example: discovery list pdf --kind skill --from ./skills
    """
    if kind not in (None, *KINDS):
        raise InputError(f"--kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    engine = open_engine(from_, config, index_dir, prepare="never")
    found = [
        _row(each, engine.scope)
        for each in engine.capabilities.values()
        if kind in (None, each.kind) and matches(each, text, category=category, tag=tag, source=source)
    ]
    rows = sorted((row for row in found if all_ or row["available"]), key=lambda row: row["id"])
    if as_json:
        print_json(rows)
        return
    width = min(max((len(row["id"]) for row in rows), default=0), 44)
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    for row in rows:
        status = f"[{'; '.join(row['reasons'])}] " if row["reasons"] else ""
        line = printable(f"{row['id']:<{width}}  {status}{' '.join(row['description'].split())}")
        print(line if columns is None or len(line) <= columns else line[: columns - 1] + "…")
    skipped = [problem for problem in engine.problems if problem.action == "skipped"]
    if len(found) > len(rows):
        print(f"{len(found) - len(rows)} more cannot be seen by the model. --all says why.", file=sys.stderr)
    elif not rows and not skipped:
        hint = "Nothing matches." if engine.capabilities else "Nothing was found. Name a folder or file with --from."
        print(hint, file=sys.stderr)
    for problem in skipped[:_SHOWN_PROBLEMS]:
        print(printable(str(problem)), file=sys.stderr)
    if more := len(skipped[_SHOWN_PROBLEMS:]):
        print(f"{more:,} more could not be loaded. `discovery check` says why.", file=sys.stderr)


def read(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Names or ids, with spaces or commas.")],
    section: Annotated[str | None, typer.Option(help="Only the part under this heading.")] = None,
    file: Annotated[str | None, typer.Option(help="A bundled file, in place of the instructions.")] = None,
    as_json: Json = False,
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
) -> None:
    """Print skills or tools in full. Models run this, so it gives only what they may see.

    Example: discovery read pdf,xlsx
    """
    engine = open_engine(from_, config, index_dir, prepare="never")
    ids, errors = [], []
    for name in filter(None, map(str.strip, ",".join(names).split(","))):
        try:
            ids.append(f"skill:{name}" if f"skill:{name}" in engine.catalog else engine.catalog.resolve(name))
        except NotFoundError as error:
            errors.append(str(error))
    if errors or not ids:
        raise NotFoundError(" ".join([*errors, "`discovery list` shows the names."]))
    texts = {id: engine.load(id, section, file) if section or file else _whole(engine, id) for id in ids}
    if as_json:
        found = [(engine.catalog[id], text) for id, text in texts.items()]
        print_json(
            [_row(each, engine.scope) | {"files": files.bundled_files(each), "text": text} for each, text in found]
        )
    else:
        print("\n\n".join(texts.values()))


def prompt(
    names: Only = None,
    update: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the block in this file, such as AGENTS.md.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Every skill's whole body, in place of the list.")] = False,
    tool: Annotated[
        str | None, typer.Option(metavar="PROVIDER", help="The single `skill` tool, in this provider's format.")
    ] = None,
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
) -> None:
    """Print the <available_skills> block for a system prompt.

    Example: discovery prompt --update AGENTS.md
    """
    if sum(map(bool, (update, full, tool))) > 1:
        raise InputError("Give only one of --update, --full and --tool.")
    skills = _visible_skills(open_engine(from_, config, index_dir, prepare="never"), names)
    sources = [word for path in from_ or () for word in ("--from", str(path))]
    command = shlex.join(["discovery", "read", *sources, *(("--config", str(config)) if config else ())])
    if update:
        changed = _update(update, prompts.skills_prompt(skills, command=command, locations=False))
        print(f"{update} {'now lists' if changed else 'already lists'} {counted(len(skills), 'skill')}.")
    elif tool:
        definition = skills.skill_tool()
        print_json(definition and define(definition, definition.name, tool))
    elif skills:
        print(skills.snapshot().prompt if full else prompts.skills_prompt(skills, command=command))
    else:
        print(_NO_SKILLS, file=sys.stderr)


def copy(
    names: Only = None,
    to: Annotated[Path, typer.Option(metavar="DIR", help="Where the skills' folders go.")] = Path(".agent/skills"),
    as_json: Json = False,
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
) -> None:
    """Copy the enabled skills, with their files, into a workspace.

    Example: discovery copy pdf xlsx --to sandbox/.agent/skills
    """
    engine = open_engine(from_, config, index_dir, prepare="never")
    copies = copy_skills(_originals(engine, _visible_skills(engine, names), to), _unlinked(to))
    if as_json:
        print_json([str(each) for each in copies])
    elif copies:
        print(f"{to} holds {counted(len(copies), 'skill')}: {printable(', '.join(each.name for each in copies))}.")
    else:
        print(_NO_SKILLS, file=sys.stderr)


def printable(text: str) -> str:
    """A line of a file's text, without the control characters that a terminal would obey."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


def counted(number: int, noun: str) -> str:
    """`1 skill`, `2 skills`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _row(capability: CapabilityDescriptor, scope: Scope) -> dict[str, Any]:
    reasons = [str(unmet) for unmet in scope.unmet(capability)]
    if capability.traits and not capability.traits.model_invocable:
        reasons.append("it is hidden from the model")
    keys = ("id", "kind", "name", "description", "category", "tags", "server", "source", "path", "depends_on")
    return {key: getattr(capability, key) for key in keys} | {"available": not reasons, "reasons": reasons}


def _visible_skills(engine: Engine, names: list[str] | None) -> SkillRegistry:
    try:
        return SkillRegistry.of(engine.catalog, engine.scope).select(names or "all")
    except NotFoundError as error:
        raise NotFoundError(f"{error} `discovery list --all` also shows those that are unavailable.") from error


def _originals(engine: Engine, skills: SkillRegistry, to: Path) -> list[CapabilityDescriptor]:
    """An earlier copy in a workspace folder shadows its original, and so would never be brought up to date."""
    place = to.resolve()
    folders = {skill.id: files.folder_of(skill) for skill in skills}
    copied = {id for id, each in folders.items() if each and each.parent.resolve() == place and is_untouched_copy(each)}
    if not copied:
        return list(skills)
    elsewhere = [root for root in roots_of(engine.config.sources) if Path(root.path).resolve() != place]
    originals = {skill.id: skill for skill in SkillRegistry(elsewhere) if skill.id in copied}
    return [originals.get(skill.id, skill) for skill in skills]


def _whole(engine: Engine, id: str) -> str:
    """A skill in the form of `openskills read`: its file, frontmatter included, between two lines that name it."""
    from discovery.sources.documents import read_text

    skill = engine.catalog[id]
    if skill.kind != "skill" or not skill.path or not skill.path.lower().endswith(".md"):
        return engine.load(id)
    text = files.resolve_placeholders(skill, read_text(skill.path)).strip()
    notes = []
    if bundled := files.bundled_files(skill):
        notes.append(f"Bundled files: {', '.join(bundled[:40])}{', and more' if bundled[40:] else ''}")
    needs = engine.catalog.prerequisites(id)
    if lacking := [*needs.missing, *([f"{needs.withheld} that cannot be used here"] if needs.withheld else ())]:
        notes.append(f"Missing prerequisites: {', '.join(lacking)}")
    opening = f"Reading: {skill.name}\nBase directory: {Path(skill.path).parent}"
    return "\n\n".join([opening, text, *notes, f"Skill read: {skill.name}"])


def _update(file: Path, text: str) -> bool:
    """Returns whether the file changed. Its bytes outside the markers are kept, in whatever encoding."""
    try:
        old = _unlinked(file).read_bytes() if file.exists() else b""
        if b"\0" in old:
            raise InputError("it is not UTF-8 text")
        new = prompts.with_prompt(old.decode(errors="surrogateescape"), text).encode(errors="surrogateescape")
        if new != old:
            _unlinked(file).touch()
            write_whole(file, new)
    except InputError as error:
        raise InputError(f"{file} was left as it is: {error}") from error
    except OSError as error:
        raise StorageError(f"{file} cannot be updated: {error.strerror}.") from error
    return new != old


def _unlinked(path: Path) -> Path:
    """A cloned repository must not redirect a write to the user's other files."""
    workspace, written = [str(workspace_folders()[-1])], path.absolute()
    if ".." not in path.parts and is_within(str(written), workspace) and not is_within(str(path.resolve()), workspace):
        raise InputError(f"{path} is a link out of the workspace. To write there, name {path.resolve()} itself.")
    return path
