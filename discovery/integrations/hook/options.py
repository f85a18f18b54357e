"""The hook's arguments."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NoReturn, get_args

from discovery.errors import InputError

Stage = Literal["main", "multilingual"]
"""Which model to prepare. The second is large, so it waits for a prompt that needs it."""


class Options(argparse.Namespace):
    """Paths are absolute, so that they hold after a change of folder."""

    sources: list[Path] | None
    config: Path | None
    index_dir: Path | None
    mcp_config: Path | None
    deny: list[str] | None
    prepare: Stage | None
    """Build the index, and answer no event. The hook starts itself this way, in the background."""

    def arguments(self) -> list[str]:
        """The arguments that name the same catalog."""
        named = [("--config", self.config), ("--index-dir", self.index_dir), ("--mcp-config", self.mcp_config)]
        return [f"{flag}={path}" for flag, path in (*(("--from", s) for s in self.sources or ()), *named) if path]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `discovery hook --help`.")


def parse_options(arguments: Sequence[str]) -> Options:
    """Raises `InputError` where argparse would exit."""
    parser = _Parser(add_help=False)
    parser.add_argument("--from", dest="sources", action="append", type=_absolute)
    for flag in ("--config", "--index-dir", "--mcp-config"):
        parser.add_argument(flag, type=_absolute)
    parser.add_argument("--deny", action="append")
    parser.add_argument("--prepare", choices=get_args(Stage))
    return parser.parse_args(arguments, Options())


def _absolute(path: str) -> Path:
    return Path(path).expanduser().absolute()
