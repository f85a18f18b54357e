"""`discovery pick`."""

import sys
from typing import Annotated

import typer

from discovery.cli.options import ConfigFile, From, IndexDir, Json, open_engine, print_json
from discovery.errors import InputError


def pick(
    text: Annotated[str, typer.Argument(help="What to filter by at first.")] = "",
    kind: Annotated[str | None, typer.Option(help="Only this kind, such as skill or tool.")] = None,
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
    as_json: Json = False,
) -> None:
    """Choose a skill or tool on a full screen, and print it. With --json or no terminal, list the matches.

    Example: discovery pick review --from ./skills | pbcopy
    """
    from discovery.cli.catalog import printable
    from discovery.cli.picker import Choices, badge, choose

    choices = Choices(open_engine(from_, config, index_dir, prepare="never"), kind)
    if not choices.matching(""):
        raise InputError("There is nothing to pick. Name a folder with --from, or run `discovery check`.")
    if as_json:
        keys = ("id", "kind", "name", "source", "description")
        print_json([{key: getattr(each, key) for key in keys} for each in choices.matching(text)])
    elif not (sys.stdin.isatty() and sys.stderr.isatty()):
        for each in choices.matching(text):
            print("\t".join(map(printable, (each.id, badge(each), each.description))))
    elif chosen := choose(choices, text):
        print(choices.text(chosen))
    else:
        raise typer.Exit(130)
