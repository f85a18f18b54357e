"""Copies skills into a workspace, without ever overwriting the user's work."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import xxhash

from discovery.capability import CapabilityDescriptor
from discovery.errors import InputError, StorageError
from discovery.skills.files import folder_of, own_files
from discovery.sources.roots import StrPath
from discovery.sources.walk import SKILL_NAME, files_below

_COPY_MARK = ".discovery-copy"


def copy_skills(skills: Iterable[CapabilityDescriptor], destination: StrPath) -> list[Path]:
    """Copy each skill's folder into `destination`, and return the copies.

    An earlier copy is replaced unless it was edited since. Any other folder in the way is an error, raised before
    anything is written.
    """
    plan: dict[Path, Path] = {}
    for skill in skills:
        if folder_of(skill) and skill.path:
            name = re.sub(r"[^\w.-]+", "-", skill.id.removeprefix("skill:")).strip(".-") or "skill"
            target = Path(destination, name).absolute()
            while target in plan:
                target = target.with_name(f"{target.name}-2")
            plan[target] = Path(skill.path)
    moves = {target: main for target, main in plan.items() if target.resolve() != main.parent.resolve()}
    try:
        for target in moves:
            if os.path.lexists(target) and not is_untouched_copy(target):
                raise InputError(f"{target} exists, and is not an unedited copy. Move it away, or copy elsewhere.")
        for target, main in moves.items():
            _copy(main, target)
    except OSError as error:
        raise StorageError(f"Skills could not be copied to {destination}: {error}") from error
    return list(plan)


def _copy(main: Path, target: Path) -> None:
    """The copy is built beside its place and then moved in, so that a failure leaves the earlier one."""
    folder = main.parent
    included = [file for file in folder.iterdir() if file.name.lower() == SKILL_NAME and not file.is_symlink()]
    files = dict.fromkeys([main, *included, *map(Path, own_files(folder))])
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


def is_untouched_copy(folder: Path) -> bool:
    """Whether `copy_skills` made this folder, and nobody has edited it since."""
    mark = folder / _COPY_MARK
    return not folder.is_symlink() and mark.is_file() and mark.read_bytes() == _fingerprint(folder).encode()


def _fingerprint(folder: Path) -> str:
    digest = xxhash.xxh3_128()
    for file in map(Path, files_below(str(folder), hidden=True)):
        if file.name != _COPY_MARK:
            digest.update(file.relative_to(folder).as_posix().encode() + b"\0" + file.read_bytes())
    return digest.hexdigest()
