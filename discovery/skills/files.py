"""A skill's folder: the placeholders that stand for it, and the files that come with the skill."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import xxhash

from discovery.capability import CapabilityDescriptor
from discovery.errors import InputError, NotFoundError, StorageError
from discovery.limits import MAX_SKILL_BYTES
from discovery.sources.roots import StrPath, is_within
from discovery.sources.walk import MANIFEST_NAMES, SKILL_NAME, files_below

MAX_LISTED_FILES = 512

_PLACEHOLDER = re.compile(r"\$?\{baseDir\}|\$\{CLAUDE_SKILL_DIR\}|\$CLAUDE_SKILL_DIR\b")
_REVIEW_NOTICE = "This skill asks for review: get the user's approval before any step that has a side effect.\n\n"
_COPY_MARK = ".discovery-copy"


def folder_of(capability: CapabilityDescriptor) -> Path | None:
    """The folder that belongs to a capability. One from a list or a loose file has none."""
    file = Path(capability.path or "")
    return file.parent if file.name.lower() in (SKILL_NAME, *MANIFEST_NAMES) else None


def resolve_placeholders(capability: CapabilityDescriptor) -> str:
    """The body as a model should read it: with its folder filled in, after the review notice if it asks for one."""
    body = fill_folder(capability.content or "", capability)
    return _REVIEW_NOTICE + body if capability.traits and capability.traits.review_gate else body


def fill_folder(text: str, capability: CapabilityDescriptor) -> str:
    """Replace `{baseDir}` and `${CLAUDE_SKILL_DIR}`."""
    path = capability.path
    return _PLACEHOLDER.sub(lambda _: str(Path(path).parent), text) if path else text


def bundled_files(capability: CapabilityDescriptor) -> list[str]:
    """The files that come with a skill, relative to its folder, up to `MAX_LISTED_FILES`."""
    folder = folder_of(capability)
    if folder is None:
        return []
    return [file.relative_to(folder).as_posix() for file in islice(_bundled(folder), MAX_LISTED_FILES)]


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


def copy_skills(skills: Iterable[CapabilityDescriptor], destination: StrPath) -> list[Path]:
    """Copy each skill's folder into `destination`, and return the copies.

    An earlier copy is replaced unless it was edited since. Any other folder in the way is an error, raised before
    anything is written.
    """
    plan: dict[Path, Path] = {}
    for skill in skills:
        if folder := folder_of(skill):
            name = re.sub(r"[^\w.-]+", "-", skill.id.removeprefix("skill:")).strip(".-") or "skill"
            target = Path(destination, name).absolute()
            while target in plan:
                target = target.with_name(f"{target.name}-2")
            plan[target] = folder
    moves = {target: folder for target, folder in plan.items() if target.resolve() != folder.resolve()}
    try:
        for target in moves:
            if os.path.lexists(target) and not _is_untouched_copy(target):
                raise InputError(f"{target} exists, and is not an unedited copy. Move it away, or copy elsewhere.")
        for target, folder in moves.items():
            _copy(folder, target)
    except OSError as error:
        raise StorageError(f"Skills could not be copied to {destination}: {error}") from error
    return list(plan)


def _belongs(file: Path, folder: Path) -> bool:
    """Whether a file really lies in the folder. Dot-files hold secrets, and a nested skill may be a hidden one."""
    real, real_folder = os.path.realpath(file), os.path.realpath(folder)
    if not is_within(real, [real_folder]) or not os.path.isfile(real):  # noqa: PTH113  Path.is_file may raise.
        return False
    parts = Path(real).relative_to(real_folder).parts
    return not any(part.startswith(".") for part in parts) and (len(parts) == 1 or parts[-1].lower() != SKILL_NAME)


def _bundled(folder: Path) -> Iterator[Path]:
    for file in map(Path, files_below(str(folder))):
        if file.name.lower() not in (SKILL_NAME, *MANIFEST_NAMES) and (not file.is_symlink() or _belongs(file, folder)):
            yield file


def _copy(folder: Path, target: Path) -> None:
    """The copy is built beside its place and then moved in, so that a failure leaves the earlier one."""
    main = [file for file in folder.iterdir() if file.name.lower() == SKILL_NAME or file.name.lower() in MANIFEST_NAMES]
    files = [*main, *_bundled(folder)]
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
        draft = Path(scratch, "new")
        for file in files:
            copy = draft / file.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        (draft / _COPY_MARK).write_text(_fingerprint(draft))
        if target.exists():
            target.rename(Path(scratch, "old"))
        draft.rename(target)


def _is_untouched_copy(folder: Path) -> bool:
    mark = folder / _COPY_MARK
    return not folder.is_symlink() and mark.is_file() and mark.read_bytes() == _fingerprint(folder).encode()


def _fingerprint(folder: Path) -> str:
    digest = xxhash.xxh3_128()
    for file in map(Path, files_below(str(folder), hidden=True)):
        if file.name != _COPY_MARK:
            digest.update(file.relative_to(folder).as_posix().encode() + b"\0" + file.read_bytes())
    return digest.hexdigest()
