"""`discovery query` and `discovery index`."""

import sys
from typing import Annotated, Any

import typer

from discovery.capability import Hit
from discovery.cli.options import ConfigFile, From, IndexDir, Json, open_engine, print_json
from discovery.engine import Engine
from discovery.errors import ModelError
from discovery.index.language import is_foreign


def query(
    text: Annotated[str, typer.Argument(help="The request, or - to read it from standard input.")],
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
    budget: Annotated[int | None, typer.Option(help="The most tokens to show. [default: 3000]")] = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind, such as skill or tool.")] = None,
    category: Annotated[str | None, typer.Option(help="Only this category, server or source.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each hit's score and evidence.")] = False,
    json: Json = False,
) -> None:
    """Print the context that a request would add to a turn.

    Example: discovery query "refund a duplicate charge" --from ./skills --explain
    """
    request = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if text == "-" else text
    engine = open_engine(from_, config, index_dir)
    if is_foreign(request):
        engine.prepare()  # This process won't outlive the query, so no thread could do it later.
    result = engine.discover(request, budget, kind=kind, category=category)
    tiers = {hit.capability.id: "summary" for hit in result.summaries} | {
        hit.capability.id: "full" for hit in result.details
    }
    hits = engine.search(request, max(10, len(tiers)), kind=kind, category=category) if explain else []
    rows = [_explained(hit, tiers.get(hit.capability.id)) for hit in hits]
    if json:
        answer = {"ids": result.ids, "overview": result.overview, "text": result.text, "tokens": result.tokens}
        print_json(answer | {"hits": rows} if explain else answer)
    elif explain:
        width = max((len(row["id"]) for row in rows), default=0)
        for row in rows:
            print(f"{row['score']:.2f}  {row['shown'] or '-':7}  {row['id']:{width}}  {row['why']}")
        print(f"{len(result.ids)} shown in {result.tokens} tokens")
    elif result.text:
        print(result.text)
    if not result.text:
        print(_why_nothing(engine), file=sys.stderr)


def index(from_: From = None, config: ConfigFile = None, index_dir: IndexDir = None, json: Json = False) -> None:
    """Build the index and prepare the models, so that no later turn waits or needs the network.

    Example: discovery index --from ~/.claude/skills
    """
    engine = open_engine(from_, config, index_dir)
    try:
        engine.prepare()
    except ModelError as error:
        raise ModelError(f"{error}\nEnglish requests work. To do without others, set `multilingual: false`.") from error
    facts = engine.diagnostics()
    if json:
        print_json(facts)
        return
    kinds = ", ".join(f"{kind}s: {count}" for kind, count in facts["kinds"].items()) or "none found"
    print(f"Indexed {facts['capabilities']} capabilities ({kinds}) in {facts['index_dir']}")
    if facts["problems"]:
        print(f"Skipped, repaired or shadowed: {facts['problems']}. `discovery check` lists them.")


def _explained(hit: Hit, shown: str | None) -> dict[str, Any]:
    return {"id": hit.capability.id, "score": round(hit.score, 4), "shown": shown, "why": hit.why}


def _why_nothing(engine: Engine) -> str:
    if not engine.catalog:
        return "No capabilities are available. Name a folder with --from, or run `discovery check`."
    return f"Nothing to show: none of {len(engine.catalog)} capabilities fits this request and budget."
