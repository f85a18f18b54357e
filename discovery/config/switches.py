"""What `discovery enable` and `disable` store. It lies in the user's data folder, so no config is rewritten."""

from dataclasses import replace
from pathlib import Path

import msgspec

from discovery.capability import CapabilityDescriptor, name_key
from discovery.config.record import Config
from discovery.errors import StorageError
from discovery.folders import data_dir

VERSION = 1


class _Switches(msgspec.Struct):
    version: int
    disabled: list[str] = []
    """The ids that are off, wherever they are found."""
    enabled: dict[str, list[str]] = {}
    """For each config file, the ids and names that are on although it switches them off or does not select them."""


def apply_switches(config: Config) -> Config:
    """The config as the user's switches leave it."""
    switches = _read()
    enabled = switches.enabled.get(str(config.path), [])
    keys = set(map(name_key, enabled))
    return replace(
        config,
        disabled=(*(name for name in config.disabled if name_key(name) not in keys), *switches.disabled),
        skills=None if config.skills is None else (*config.skills, *enabled),
    )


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


def _read() -> _Switches:
    """A damaged file is an error, because ignoring it would switch everything back on."""
    try:
        switches = msgspec.json.decode(_file().read_text(encoding="utf-8-sig"), type=_Switches)
    except (FileNotFoundError, NotADirectoryError):
        return _Switches(VERSION)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise StorageError(f"{_file()} cannot be read: {error}. Mend it, or delete it to switch all on.") from error
    if switches.version > VERSION:
        raise StorageError(f"{_file()} was written by a newer release. Upgrade to read it.")
    return switches
