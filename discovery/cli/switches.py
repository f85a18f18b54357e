"""`enable` and `disable`: switch a skill or a tool on or off without editing a file."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from discovery.capability import CapabilityDescriptor
from discovery.cli.catalog import printable
from discovery.cli.options import ConfigFile, From, IndexDir
from discovery.config import load_config
from discovery.config.switches import set_switch
from discovery.engine import Engine
from discovery.skills.availability import Scope, Unmet

Names = Annotated[list[str], typer.Argument(metavar="NAME...", help="Names or ids.")]


def enable(names: Names, from_: From = None, config: ConfigFile = None, index_dir: IndexDir = None) -> None:
    """Switch skills or tools on, even if the config switches them off or does not select them.

    Example: discovery enable pdf
    """
    _switch(names, True, from_, config, index_dir)


def disable(names: Names, from_: From = None, config: ConfigFile = None, index_dir: IndexDir = None) -> None:
    """Switch skills or tools off, in all of your catalogs.

    Example: discovery disable pdf github/delete_repo
    """
    _switch(names, False, from_, config, index_dir)


def _switch(names: list[str], on: bool, from_: list[Path] | None, file: Path | None, index_dir: Path | None) -> None:
    def lacks(capability: CapabilityDescriptor) -> list[Unmet]:
        return Scope.from_config(load_config(file, from_)).unmet(capability)

    config = load_config(file, from_)
    whole = Engine.from_config(
        replace(config, skills=None, exclude=()), index_dir=index_dir, prepare="never"
    ).capabilities
    chosen = [whole[f"skill:{name}" if f"skill:{name}" in whole else whole.resolve(name)] for name in names]
    for capability in chosen:
        set_switch(capability, on)
        if on and any(reason.kind in ("disabled", "unlisted") for reason in lacks(capability)):
            set_switch(capability, on, overriding=config.path)
        unmet = lacks(capability)
        reasons = f" It is still unavailable: {'; '.join(map(str, unmet))}." if on and unmet else ""
        print(printable(f"{capability.id} is {'on' if on else 'off'}.{reasons}"))
