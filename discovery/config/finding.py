"""Finds the config that applies."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import platformdirs

from discovery.config.record import Config
from discovery.config.switches import with_switches
from discovery.errors import InputError, SourceError
from discovery.sources.roots import Confinement, StrPath, usual_roots, workspace_folders

FILE_NAMES = ("discovery.yaml", "discovery.yml")


def load_config(
    path: StrPath | None = None, sources: Sequence[StrPath] | None = None, *, start: StrPath | None = None
) -> Config:
    """The config at `path`, or one of just `sources`, or else the one that is found from the working folder.

    With no file to find, it reads the usual skill folders. `start` stands in for the working folder. The user's
    switches and `DISCOVERY_AGENT` are applied.
    """
    if sources and path is not None:
        raise InputError("Give --from or --config, not both. A config names its own sources.")
    if sources:
        if configs := [source for source in sources if Path(source).name in FILE_NAMES]:
            raise InputError(f"{configs[0]} is a config, not a source. Give it with --config.")
        return with_switches(Config(sources=tuple(Path(source).expanduser().absolute() for source in sources)))
    file, confinement = _find(path or os.environ.get("DISCOVERY_CONFIG"), start)
    if file is None:
        return with_switches(Config(sources=tuple(usual_roots(start))))

    from discovery.config.file import read_config

    config = with_switches(replace(read_config(file, confinement, start), path=file))
    agent = os.environ.get("DISCOVERY_AGENT")
    return config.for_agent(agent) if agent and config.agents else config


def _find(named: StrPath | None, start: StrPath | None) -> tuple[Path | None, Confinement | None]:
    """A config that the user named or owns is trusted. One that came with the workspace is confined to it."""
    if named:
        path = Path(os.path.normpath(Path(named).expanduser().absolute()))
        file = _config_in([path]) if path.is_dir() else path
        if file is None or not file.is_file():
            raise SourceError(f"There is no config at {path}.")
        return file, None
    folders = workspace_folders(start)
    if file := _config_in(folders):
        return file, Confinement(folders[-1])
    return _config_in([Path(platformdirs.user_config_dir("discovery"))]), None


def _config_in(folders: Sequence[Path]) -> Path | None:
    return next((file for folder in folders for name in FILE_NAMES if (file := folder / name).is_file()), None)
