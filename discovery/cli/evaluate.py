"""`discovery eval`."""

import sys
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from discovery.cli.options import ConfigFile, From, IndexDir, Json, open_engine, print_json
from discovery.errors import InputError, StorageError

_ROWS_SHOWN = 5


def evaluate(
    requests: Annotated[
        list[Path] | None,
        typer.Argument(help="Files of requests (.jsonl, .json, .csv, .tsv, .txt), or folders with trigger evals."),
    ] = None,
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
    budget: Annotated[int | None, typer.Option(help="The most tokens that a turn may show. [default: 3000]")] = None,
    baselines: Annotated[bool, typer.Option(help="Also run plain BM25 and plain dense retrieval.")] = True,
    fail_under: Annotated[
        list[str] | None,
        typer.Option(metavar="[MEASURE=]LIMIT", help="Exit with 1 if a measure, by default recall@5, is lower."),
    ] = None,
    fail_over: Annotated[
        list[str] | None,
        typer.Option(metavar="[MEASURE=]LIMIT", help="Exit with 1 if a measure, by default false-triggers, is higher."),
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save this run, to compare with later.")] = None,
    compare: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Exit with 1 if a measure is worse than in this saved run.")
    ] = None,
    tolerance: Annotated[float, typer.Option(min=0, max=1, help="How much worse --compare lets a measure be.")] = 0.01,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.")] = None,
    trec: Annotated[Path | None, typer.Option(metavar="DIR", help="Write TREC run files and qrels.")] = None,
    all_: Annotated[bool, typer.Option("--all", help=f"List every miss and finding, not {_ROWS_SHOWN}.")] = False,
    as_json: Json = False,
) -> None:
    """Measure retrieval on your catalog, and say what to change. Without requests, check the descriptions alone.

    Example: discovery eval requests.csv --from ./skills --html report.html --fail-under recall@5=0.9
    """
    from discovery import evaluation
    from discovery.cli.catalog import printable
    from discovery.evaluation import checks, text

    floors, ceilings = checks.limits(fail_under or (), "recall@5"), checks.limits(fail_over or (), "false-triggers")
    saved = evaluation.read_saved(compare) if compare else None
    for output in filter(None, (save, html)):
        if any(output.resolve() == path.resolve() for path in requests or ()):
            raise InputError(f"{output} holds the requests. Write to another file.")
    engine = open_engine(from_, config, index_dir)
    report = evaluation.evaluate(engine, requests or (), budget=budget, baselines=baselines)
    comparison = None if saved is None else evaluation.compare(report, saved)
    failures = checks.breaches(report, floors, ceilings) + (comparison.failures(tolerance) if comparison else [])

    if as_json:
        print_json(msgspec.structs.asdict(report) | {"comparison": comparison, "failures": failures})
    else:
        print("\n".join(map(printable, text.lines(report, comparison, None if all_ else _ROWS_SHOWN))))
    if html:
        _write(html, evaluation.html_page(report, engine.catalog, comparison))
    for name, content in evaluation.trec_files(report).items() if trec else ():
        _write(Path(trec or "", name), content)
    if save and failures and compare and save.resolve() == compare.resolve():
        print(f"{save} is kept as it was, because this run fails.", file=sys.stderr)
    elif save:
        _write(save, msgspec.json.format(msgspec.json.encode(report), indent=1).decode() + "\n")
    for failure in failures:
        print(f"Failed: {failure}", file=sys.stderr)
    if failures:
        raise typer.Exit(1)


def _write(path: Path, content: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    except OSError as error:
        raise StorageError(f"{path} cannot be written: {error.strerror}.") from error
    print(f"Wrote {path}", file=sys.stderr)
