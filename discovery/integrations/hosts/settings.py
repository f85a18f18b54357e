"""Edits a host's settings files, and keeps a journal from which each edit can be undone."""

import copy
import json
import re
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomlkit
from msgspec import UNSET

from discovery.errors import InputError, StorageError
from discovery.integrations.files import write_whole
from discovery.integrations.mcp.config import read_json

JOURNAL_VERSION = 1

Keys = tuple[str, ...]
_T = TypeVar("_T")


class Edit(msgspec.Struct):
    """One value that was changed. A side that is unset means that the key, or with no keys the file, was not there."""

    file: str
    keys: Keys
    before: Any = UNSET
    after: Any = UNSET


class _Journal(msgspec.Struct):
    version: int
    edits: list[Edit]


class SettingsFile:
    """A JSON or TOML file that keeps its indentation, order and comments when it is saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.exists = path.exists()
        self.keep = self.exists
        """Whether the file should be there even if it holds nothing."""
        try:
            self._text = path.read_bytes().decode("utf-8-sig") if self.exists else ""
            if path.suffix == ".toml":
                self.data: Any = tomlkit.parse(self._text)
            else:
                self.data = read_json(path) if self._text.strip() else {}
        except InputError:
            raise
        except (OSError, ValueError, tomlkit.exceptions.TOMLKitError) as error:
            raise InputError(f"{path} can't be read: {error}.") from None
        self._original = self.get(())

    def get(self, keys: Keys, default: Any = UNSET) -> Any:
        """A plain copy of the value under `keys`."""
        value = self.data
        for depth, key in enumerate(keys):
            if not isinstance(value, Mapping):
                raise InputError(f"{self.path}: {'.'.join(keys[:depth])} should hold keys and values.")
            if key not in value:
                return default
            value = value[key]
        return value.unwrap() if hasattr(value, "unwrap") else json.loads(json.dumps(value))

    def table(self, key: str) -> dict[str, Any]:
        """A plain copy of the keys and values under a top-level key."""
        return self.typed((key,), dict[str, Any], {})

    def typed(self, keys: Keys, shape: type[_T], default: _T) -> _T:
        """A copy of the value under `keys`. Raises `InputError` if it has another shape."""
        try:
            return msgspec.convert(self.get(keys, default), shape)
        except msgspec.ValidationError as error:
            raise InputError(f"{self.path}: {'.'.join(keys)}: {error}.") from None

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value, or delete it with `UNSET`."""
        parent: MutableMapping[str, Any] = self.data
        for key in keys[:-1]:
            if key not in parent:
                parent[key] = {}
            parent = parent[key]
        if value is UNSET:
            parent.pop(keys[-1], None)
        else:
            parent[keys[-1]] = copy.deepcopy(value)  # Or later edits would alter the journal's record of it.

    def changes(self) -> list[tuple[Keys, Any, Any]]:
        """Each value that differs from the file on disk: its keys, what it was and what it is."""
        return list(_differences((), self._original, self.get(())))

    def save(self) -> None:
        """Write the file if it has changed."""
        if not self.keep and not self.data:
            self.path.unlink(missing_ok=True)
        elif self.changes():
            write_whole(self.path, self._dump().encode(errors="backslashreplace"))

    def _dump(self) -> str:
        if self.path.suffix == ".toml":
            text = tomlkit.dumps(self.data)
        else:
            indent = re.search(r"^[ \t]+", self._text, re.M)
            text = json.dumps(self.data, indent=indent[0] if indent else 2, ensure_ascii=False)
        ending = self._text[len(self._text.rstrip()) :] if self._text.strip() else "\n"
        return re.sub(r"\r?\n", "\r\n" if "\r\n" in self._text else "\n", text.rstrip() + ending)


class Settings:
    """Edits to several files. Nothing is written before `save`."""

    def __init__(self, journal: Path) -> None:
        self.files: dict[Path, SettingsFile] = {}
        self._journal = journal
        self._edits: list[Edit] = []
        if journal.exists():
            stored = read_json(journal)
            if stored.get("version") != JOURNAL_VERSION:
                raise StorageError(f"{journal} was written by a newer release. Upgrade, then run this again.")
            try:
                self._edits = msgspec.convert(stored, _Journal).edits
            except msgspec.ValidationError as error:
                raise StorageError(f"{journal} is damaged: {error}.") from None

    def __getitem__(self, path: Path) -> SettingsFile:
        if path not in self.files:
            self.files[path] = SettingsFile(path)
        return self.files[path]

    def set(self, path: Path, keys: Keys, value: Any) -> None:
        """Set or, with `UNSET`, delete a value, and record what was there."""
        file = self[path]
        if (before := file.get(keys)) == value:
            return
        if not file.exists and not file.data:
            self._record(Edit(str(path), (), UNSET, {}))
        if len(keys) > 1 and file.get(keys[:-1]) is UNSET:
            self.set(path, keys[:-1], {})
        self._record(Edit(str(path), keys, before, value))
        file.put(keys, value)

    def undo(self) -> None:
        """Put back every value, except where the user has since set another."""
        while self._edits:
            edit = self._edits.pop()
            file = self[Path(edit.file)]
            if not edit.keys:
                file.keep = False
            elif (now := file.get(edit.keys)) in (edit.after, UNSET) and now != edit.before:
                file.put(edit.keys, edit.before)

    def save(self) -> None:
        """Write everything. The journal is written first and removed last, so an interruption loses nothing."""
        try:
            if self._edits:
                write_whole(self._journal, msgspec.json.encode(_Journal(JOURNAL_VERSION, self._edits)))
            for file in self.files.values():
                file.save()
            if not self._edits:
                self._journal.unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"The settings could not all be saved: {error}. Run this again to finish.") from None

    def _record(self, edit: Edit) -> None:
        for earlier in self._edits:
            if (earlier.file, earlier.keys) == (edit.file, edit.keys):
                if earlier.after != edit.before:  # The user changed it in between, so that is what to go back to.
                    earlier.before = edit.before
                earlier.after = edit.after
                return
        self._edits.append(edit)


def _differences(keys: Keys, before: Any, after: Any) -> Iterator[tuple[Keys, Any, Any]]:
    old, new = {} if before is UNSET else before, {} if after is UNSET else after
    whole = len(keys) >= 2 and UNSET in (before, after)
    if isinstance(old, dict) and isinstance(new, dict) and (old or new) and not whole:
        for key in old | new:
            yield from _differences((*keys, key), old.get(key, UNSET), new.get(key, UNSET))
    elif before != after:
        yield keys, before, after
