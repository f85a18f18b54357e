"""`check`: everything that keeps a catalog from loading or working as written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Annotated

import typer

from discovery.capability import Entry
from discovery.cli.catalog import counted, printable
from discovery.cli.options import ConfigFile, From, IndexDir, Json, print_json
from discovery.config import Config, load_config
from discovery.config.record import suggest
from discovery.engine import Engine
from discovery.errors import InputError
from discovery.skills.availability import Names
from discovery.skills.install import install_commands
from discovery.skills.spec import validate
from discovery.sources.scan import roots_of
from discovery.sources.walk import SKILL_NAME, passed_over


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of the report."""

    level: str
    """`error`, `warning` or `note`."""
    topic: str
    path: str
    message: str
    install: tuple[str, ...] = ()


def check(
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on warnings too, and warn of keys outside the Agent Skills spec.")
    ] = False,
    as_json: Json = False,
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
) -> None:
    """Report what did not load, what breaks the Agent Skills spec, and what is missing. Exits with 1 on an error.

    Example: discovery check --from ./skills --strict
    """
    settings = load_config(config, from_)
    engine = Engine.from_config(settings, index_dir=index_dir, prepare="never")
    # The names in a config are checked against everything, including what it leaves out.
    whole = Engine.from_config(replace(settings, skills=None, exclude=()), index_dir=index_dir, prepare="never")
    findings = [*_files(engine, strict), *_needs(engine), *_config_names(settings, list(whole.capabilities.entries))]
    findings.sort(key=lambda finding: finding.path)
    errors, warnings = (sum(finding.level == level for finding in findings) for level in ("error", "warning"))
    ok = not errors and not (strict and warnings)
    loaded, available = len(engine.capabilities), len(engine.catalog)
    if as_json:
        counts = {"loaded": loaded, "available": available, "errors": errors, "warnings": warnings}
        print_json({"ok": ok, **counts, "findings": findings})
    else:
        for path, group in groupby(findings, lambda finding: finding.path):
            print(printable(path))
            for finding in group:
                print(printable(f"  {finding.level}: {finding.topic}: {finding.message}"))
                for command in finding.install:
                    print(f"    install: {command}")
        if not loaded:
            print(
                "Nothing was loaded from:",
                *(printable(str(root.path)) for root in roots_of(settings.sources)),
                sep="\n  ",
            )
        tally = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}"
        print(f"{loaded:,} loaded, {available:,} available to the model; {tally}.")
    if not ok:
        raise typer.Exit(1)


def _files(engine: Engine, strict: bool) -> Iterator[Finding]:
    """What happened while loading, and how each SKILL.md departs from the specification."""
    reported: dict[str, set[str]] = {}
    for path in (entry.path for entry in engine.capabilities.entries):
        if path and path.lower().endswith(SKILL_NAME):
            try:
                violations, extensions = validate(path)
            except InputError as error:
                violations, extensions = [str(error)], []
            reported[path] = set(violations)
            yield from (Finding("error", "spec", path, message) for message in violations)
            yield from (Finding("warning", "spec", path, message) for message in extensions if strict)
    levels = {"skipped": "error", "repaired": "warning", "shadowed": "note"}
    for problem in engine.problems:
        if causes := [cause for cause in problem.cause.split("; ") if cause not in reported.get(problem.path, ())]:
            yield Finding(levels[problem.action], problem.action, problem.path, "; ".join(causes))
    for problem in passed_over(roots_of(engine.config.sources)):
        yield Finding("note", "passed over", problem.path, problem.cause)


def _needs(engine: Engine) -> Iterator[Finding]:
    """What each capability lacks: on this machine, and in the catalog."""
    for entry in engine.capabilities.entries:
        place = entry.path or entry.id
        if unmet := engine.scope.unmet(entry):
            chosen = all(reason.kind in ("disabled", "os", "fallback") for reason in unmet)
            commands = install_commands(entry.traits, engine.scope.environment) if entry.traits else ()
            message = f"{entry.id}: {'; '.join(map(str, unmet))}"
            yield Finding("note" if chosen else "warning", "unavailable", place, message, tuple(commands))
        elif entry.traits and not entry.traits.model_invocable:
            yield Finding("note", "hidden", place, f"{entry.id} is hidden from the model")
        needs = engine.capabilities.prerequisites(entry.id)
        if needs.missing:
            yield Finding(
                "warning", "unresolved", place, f"{entry.id} needs what no source holds: {', '.join(needs.missing)}"
            )
        unusable = [id for id in needs.ids if id not in engine.catalog]
        unusable += [f"{needs.withheld} excluded"] if needs.withheld else []
        if unusable and entry.id in engine.catalog:
            yield Finding(
                "warning",
                "unavailable",
                place,
                f"{entry.id} has prerequisites that the model cannot see: {', '.join(unusable)}",
            )


def _config_names(config: Config, entries: list[Entry]) -> Iterator[Finding]:
    """A misspelt name in an exclusion would quietly leave the capability in."""
    folders = {str(root.path) for root in roots_of(config.sources)}
    lists: dict[str, Iterable[str] | None] = {"pins": config.tiers.pins, "entries": config.supplied}
    lists |= {"skills": config.skills, "exclude": config.exclude}
    lists |= {f"presets.{name}": members for name, members in config.presets.items()}
    lists |= {f"agents.{name}": members for name, members in config.agents.items()}
    for key, names in lists.items():
        for name in (name for name in names or () if name not in folders):
            if not any(map(Names([name], broad=True).__contains__, entries)):
                hint = suggest(name, (entry.name for entry in entries), otherwise="")
                yield Finding("warning", "config", str(config.path), f"{key}: {name!r} matches nothing. {hint}".strip())
