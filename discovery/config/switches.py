"""What `discovery enable` and `disable` store. It lies in the user's data folder, so no config is rewritten."""

from dataclasses import replace
from pathlib import Path

import msgspec

from discovery.capability import CapabilityDescriptor
from discovery.config.record import Config, Switches
from discovery.errors import StorageError
from discovery.folders import data_dir

VERSION = 1


class _Stored(msgspec.Struct):
    version: int
    disabled: list[str] = []
    """The ids that are off, wherever they are found."""
    enabled: dict[str, list[str]] = {}
    """For each config file, the ids and names that are on although it switches them off or does not select them."""


def with_switches(config: Config) -> Config:
    """The config with the user's switches as they are now."""
    stored = _read()
    return replace(config, switches=Switches(tuple(stored.disabled), tuple(stored.enabled.get(str(config.path), ()))))


def refreshed(config: Config) -> Config:
    """A loaded config with its switches read again. One that was made in code is returned as it is."""
    return config if config.switches is None else with_switches(config)


def set_switch(capability: CapabilityDescriptor, on: bool, overriding: Path | None = None) -> None:
    """Switch a capability on or off. Switching it on also overrules the config at `overriding`."""
    from filelock import FileLock

    file, key = _file(), capability.traits.key if capability.traits else None
    names = list(dict.fromkeys(filter(None, (capability.id, capability.name, key))))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            switches = _read()
            others = set(switches.disabled) - {capability.id}
            switches.disabled = sorted(others if on else {*others, capability.id})
            if on and overriding:
                switches.enabled[str(overriding)] = sorted({*switches.enabled.get(str(overriding), ()), *names})
            elif not on:
                kept = {path: [name for name in old if name not in names] for path, old in switches.enabled.items()}
                switches.enabled = {path: left for path, left in kept.items() if left}
            draft = file.with_suffix(".new")
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(switches)) + b"\n")
            draft.replace(file)
    except OSError as error:
        raise StorageError(f"{file} cannot be written: {error.strerror}.") from error


def _file() -> Path:
    return data_dir() / "switches.json"


def _read() -> _Stored:
    """A damaged file is an error, because ignoring it would switch everything back on."""
    try:
        switches = msgspec.json.decode(_file().read_text(encoding="utf-8-sig"), type=_Stored)
    except (FileNotFoundError, NotADirectoryError):
        return _Stored(VERSION)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise StorageError(f"{_file()} cannot be read: {error}. Mend it, or delete it to switch all on.") from error
    if switches.version > VERSION:
        raise StorageError(f"{_file()} was written by a newer release. Upgrade to read it.")
    return switches
