"""The options and output forms that the commands share."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

From = Annotated[
    list[Path] | None,
    typer.Option("--from", metavar="PATH", help="A folder or file of skills or tools. Repeatable; the earlier wins."),
]
ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A discovery.yaml.")]
IndexDir = Annotated[Path | None, typer.Option("--index-dir", metavar="DIR", help="Where the index is kept.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def print_json(data: Any) -> None:
    """Print dataclasses, structs and plain values as indented JSON."""
    print(msgspec.json.format(msgspec.json.encode(data), indent=2).decode())
