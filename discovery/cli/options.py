"""The options and output forms that the commands share."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from discovery.config import load_config

if TYPE_CHECKING:
    from discovery.engine import Engine
    from discovery.index.live import Prepare

From = Annotated[
    list[Path] | None,
    typer.Option("--from", metavar="PATH", help="A folder or file of skills or tools. Repeatable; the earlier wins."),
]
ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A discovery.yaml.")]
IndexDir = Annotated[Path | None, typer.Option("--index-dir", metavar="DIR", help="Where the index is kept.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def open_engine(
    from_: list[Path] | None, config: Path | None, index_dir: Path | None, prepare: Prepare = "now"
) -> Engine:
    """The engine that the shared options describe."""
    from discovery.engine import Engine

    settings = load_config(config, from_ or None)
    return Engine.from_config(settings, index_dir=index_dir, prepare=prepare, progress=_ProgressBar())


def print_json(data: Any) -> None:
    """Print dataclasses, structs and plain values as indented JSON."""
    print(msgspec.json.format(msgspec.json.encode(data), indent=2).decode())


class _ProgressBar:
    """Draws on stderr: a line for a stage of unknown size, and on a terminal a bar for the others."""

    def __init__(self) -> None:
        self._open = contextlib.ExitStack()
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not total:
            print(f"{stage}, once. This takes a minute or less.", file=sys.stderr)
        elif sys.stderr.isatty():
            self._bar = self._bar or self._open.enter_context(
                typer.progressbar(length=total, label=stage, show_pos=True, file=sys.stderr)
            )
            self._bar.update(done - self._bar.pos)
            if done == total:
                self._open.close()
                self._bar = None
