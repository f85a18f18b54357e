"""A skill's folder: the placeholders that stand for it, and the files that come with the skill."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from discovery.capability import CapabilityDescriptor
from discovery.errors import InputError, NotFoundError
from discovery.limits import MAX_SKILL_BYTES
from discovery.sources.roots import is_within
from discovery.sources.walk import MAIN_NAMES, SKILL_NAME, files_below

MAX_LISTED_FILES = 512

_PLACEHOLDER = re.compile(r"\$?\{baseDir\}|\$\{CLAUDE_SKILL_DIR\}|\$CLAUDE_SKILL_DIR\b")
_REVIEW_NOTICE = "This skill asks for review: get the user's approval before any step that has a side effect.\n\n"


def folder_of(capability: CapabilityDescriptor) -> Path | None:
    """The folder that belongs to a capability. One from a list or a loose file has none."""
    file = Path(capability.path or "")
    return file.parent if file.name.lower() in MAIN_NAMES else None


def resolve_placeholders(capability: CapabilityDescriptor, body: str | None = None) -> str:
    """The body as a model should read it: with its folder filled in, after the review notice if it asks for one."""
    body = fill_folder(body or capability.content or "", capability)
    return _REVIEW_NOTICE + body if capability.traits and capability.traits.review_gate else body


def fill_folder(text: str, capability: CapabilityDescriptor) -> str:
    """Replace `{baseDir}` and `${CLAUDE_SKILL_DIR}`."""
    file = Path(capability.path or "")
    has_folder = file.suffix.lower() == ".md" or file.name.lower() in MAIN_NAMES
    return _PLACEHOLDER.sub(lambda _: str(file.parent), text) if has_folder else text


def bundled_files(capability: CapabilityDescriptor) -> list[str]:
    """The files that come with a skill, relative to its folder, up to `MAX_LISTED_FILES`."""
    folder = folder_of(capability)
    if folder is None:
        return []
    start = len(str(folder)) + 1
    return [file[start:].replace(os.sep, "/") for file in islice(own_files(folder), MAX_LISTED_FILES)]


def read_bundled(capability: CapabilityDescriptor, relative: str) -> str:
    """The text of one bundled file. Raises `NotFoundError` for anything outside the skill's folder."""
    from discovery.sources.documents import read_text

    folder = folder_of(capability)
    file = None if folder is None or "\0" in relative else folder / fill_folder(relative, capability).replace("\\", "/")
    if folder is None or file is None or not _belongs(file, folder):
        listed = ", ".join(bundled_files(capability)[:20])
        hint = f"It has {listed}." if listed else "It has no bundled files."
        raise NotFoundError(f"{capability.name} has no file {relative[:200]!r}. {hint}")
    try:
        return read_text(str(file), MAX_SKILL_BYTES)
    except InputError as error:
        raise InputError(f"{file} cannot be shown: {error}.") from error


def _belongs(file: Path, folder: Path) -> bool:
    """Whether a file really lies in the folder. Dot-files hold secrets, and a nested skill may be a hidden one."""
    real, real_folder = os.path.realpath(file), os.path.realpath(folder)
    if not is_within(real, [real_folder]) or not os.path.isfile(real):  # noqa: PTH113  Path.is_file may raise.
        return False
    parts = Path(real).relative_to(real_folder).parts
    return not any(part.startswith(".") for part in parts) and (len(parts) == 1 or parts[-1].lower() != SKILL_NAME)


def own_files(folder: Path) -> Iterator[str]:
    """Every bundled file's path. A link counts only if it stays in the folder."""
    for file in files_below(str(folder)):
        is_main = file.lower().rpartition(os.sep)[2] in MAIN_NAMES
        if not is_main and (not os.path.islink(file) or _belongs(Path(file), folder)):  # noqa: PTH114
            yield file
