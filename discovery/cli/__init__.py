"""The `discovery` command. Only the module of the command that runs is imported."""

import importlib
import io
import os
import sys
from collections.abc import Sequence

from discovery.errors import DiscoveryError

COMMANDS = {
    "query": "search:query",
    "index": "search:index",
    "list": "catalog:list_",
    "read": "catalog:read",
    "prompt": "catalog:prompt",
    "copy": "catalog:copy",
    "check": "check:check",
    "enable": "switches:enable",
    "disable": "switches:disable",
    "graph": "graph:graph",
    "pick": "pick:pick",
    "eval": "evaluate:evaluate",
    "serve": "serve:serve",
    "hook": "hook:hook",
    "install": "install:install",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and turn the library's errors into a line on stderr."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        # A hook delays every prompt and must never exit with an error, so it bypasses the argument parser.
        importlib.import_module("discovery.integrations.hook").run(arguments[1:])
        return
    import typer

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")

    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Pick the few skills and tools that an agent's turn needs.")(lambda: None)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        module, function = COMMANDS[name].split(":")
        app.command(name)(getattr(importlib.import_module(f"discovery.cli.{module}"), function))
    try:
        app(arguments, prog_name="discovery")
    except DiscoveryError as error:
        print(f"discovery: {error}", file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
