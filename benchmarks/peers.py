"""Other retrievers, from PyPI, each in every way that helps it: `python -m benchmarks.peers data`."""

import asyncio
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks.datasets import Dataset, Query, load_all, set_parser
from benchmarks.results import Table, publish
from benchmarks.retrieval import RANKING_COLUMNS, Row, averaged, is_standard, timed_scores
from discovery.capability import CapabilityDescriptor
from discovery.evaluation.baselines import BASELINE_MODEL, Retriever, load_model
from discovery.evaluation.metrics import DEPTH

Corpus = Sequence[CapabilityDescriptor]
Search = Callable[[Query], list[str]]

DEFAULT = "default"
_HISTORY_MESSAGES = 4
_SMALL_CATALOG = 1000


@dataclass(frozen=True)
class Peer:
    """A retriever, and the ways in which it can be helped."""

    build: Callable[[Corpus], Mapping[str, Retriever]]
    """Indexes a corpus, and gives a retriever for `DEFAULT` and for each option of its own."""
    with_bodies: Callable[[Corpus], Mapping[str, Retriever]] | None = None
    """How to try it with a skill's body in the description, which helps keyword search."""
    most: int = sys.maxsize
    """The largest catalog that it is run on."""

    def options(self, corpus: Corpus, queries: Sequence[Query]) -> Iterator[tuple[str, Search]]:
        """Each way to run this peer on one set, the default first."""
        ways = dict(self.build(corpus))
        if self.with_bodies and any(item.content for item in corpus):
            whole = [replace(item, description=f"{item.description}\n{item.content}") for item in corpus]
            for option, search in self.with_bodies(whole).items():
                ways[f"{option}, body in the description".removeprefix(f"{DEFAULT}, ")] = search
        for option, search in ways.items():
            yield option, lambda query, search=search: search(query.query)
        if any(query.history for query in queries):
            yield "history in the query", lambda query: ways[DEFAULT](_with_history(query))


def ratel(corpus: Corpus, *, hybrid: bool = True) -> Mapping[str, Retriever]:
    """Ratel's hybrid search, and the BM25 that is its own default."""
    import ratel_ai

    settings = {"method": "hybrid", "embedding": {"local": _unpadded_model().name}} if hybrid else {}
    if all(item.kind == "skill" for item in corpus):
        catalog, key = ratel_ai.SkillCatalog(**settings), "skill_id"
        items = [ratel_ai.Skill(item.id, item.name, item.description, body=item.content or "") for item in corpus]
    else:
        catalog, key = ratel_ai.ToolCatalog(**settings), "tool_id"
        items = [
            ratel_ai.ExecutableTool(
                item.id, item.name, item.description, item.input_schema or {}, item.output_schema or {}, execute=print
            )
            for item in corpus
        ]

    async def register() -> None:
        for item in items:  # On a CPU this is several times faster than one batch, which is padded.
            await catalog.register(item)

    run = _event_loop().run_until_complete
    run(register())
    both = {DEFAULT: lambda query: [getattr(hit, key) for hit in run(catalog.search_async(query, DEPTH))]}
    words = {"BM25 alone": lambda query: [getattr(hit, key) for hit in catalog.search(query, DEPTH, method="bm25")]}
    return both | words if hybrid else words


def langchain(corpus: Corpus, *, dense: bool) -> Mapping[str, Retriever]:
    """One of the two retrievers of LangChain's tool search."""
    from langchain.agents.middleware import BM25ToolRetriever, EmbeddingToolRetriever
    from langchain_core.embeddings import Embeddings
    from langchain_core.tools import StructuredTool

    class Model(Embeddings):
        def embed_documents(self, texts: list[str]) -> list[list[float]]:
            return _embed(texts)

        def embed_query(self, text: str) -> list[float]:
            return _embed([text])[0]

    tools = [
        StructuredTool(
            name=item.name,
            description=item.description,
            args_schema=item.input_schema or {"properties": {}},
            metadata={"id": item.id, "mcp": {"server": item.server}},
        )
        for item in corpus
    ]
    with warnings.catch_warnings(action="ignore"):  # They are marked as beta.
        retriever = EmbeddingToolRetriever(Model(), k=DEPTH) if dense else BM25ToolRetriever(k=DEPTH)
    return {DEFAULT: lambda query: [hit.tool.metadata["id"] for hit in retriever.retrieve(query, tools, None)]}


def graph_tool_call(corpus: Corpus) -> Mapping[str, Retriever]:
    """graph-tool-call with embeddings. It is told the declared dependencies, and infers others."""
    from graph_tool_call import ToolGraph
    from graph_tool_call.graphify import complete_target_dependencies

    ids = {item.name: item.id for item in corpus}
    declared = {item.name: list(item.depends_on) for item in corpus if item.depends_on}
    graph = ToolGraph()
    graph.add_tools(
        [
            {"name": item.name, "description": item.description, "inputSchema": item.input_schema or {}}
            for item in corpus
        ]
    )
    for name, needs in declared.items():
        for needed in filter(ids.__contains__, needs):
            graph.add_relation(name, needed, "requires")
    # It embeds its top hits again for every query. Remembering them changes no result, and saves most of its time.
    vector = cache(lambda text: _embed([text])[0])
    graph.enable_embedding(lambda texts: [vector(text) for text in texts])

    @cache  # The closure starts from the same hits, which are slow to get.
    def hits(query: str) -> list[str]:
        return [tool.name for tool in graph.retrieve(query, top_k=DEPTH)]

    def closure(query: str, completed: int) -> list[str]:
        names = []
        for hit in hits(query)[:completed]:
            found = complete_target_dependencies(
                hit, graph.tools, graph=declared or graph, max_hops=DEPTH, allow_mutation=True
            )
            names += [hit, *found.required_dependencies, *found.optional_dependencies]
        return [ids[name] for name in dict.fromkeys(names + hits(query))][:DEPTH]

    return {
        DEFAULT: lambda query: [ids[name] for name in hits(query)],
        "closure of the best hit": partial(closure, completed=1),
        "closure of each hit": partial(closure, completed=DEPTH),
    }


PEERS = {
    "Ratel hybrid": Peer(ratel, with_bodies=lambda corpus: ratel(corpus, hybrid=len(corpus) <= _SMALL_CATALOG)),
    "LangChain BM25": Peer(partial(langchain, dense=False), with_bodies=partial(langchain, dense=False)),
    "LangChain embeddings": Peer(partial(langchain, dense=True)),
    "graph-tool-call": Peer(graph_tool_call, most=_SMALL_CATALOG),
}
PACKAGES = ("ratel-ai", "langchain", "graph-tool-call")


def measure(datasets: Sequence[Dataset], split: str, size: int, peers: Iterable[str] = PEERS) -> list[Table]:
    """A row for each set, peer and option, on the requests that `benchmarks.retrieval` compares."""
    try:
        versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    except PackageNotFoundError as error:
        raise SystemExit(f"{error.name} is not installed. Run: pip install -e '.[benchmarks]'") from error
    samples = {each.name: sample for each in datasets if (sample := each.sample(split, size))}
    sets = averaged(samples)
    largest_first = sorted((each for each in datasets if each.name in sets), key=lambda each: -len(each.corpus))
    os.environ.update(OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1")  # For the workers, which have a core each.
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4), multiprocessing.get_context("spawn")) as pool:
        jobs = [
            pool.submit(_rows, peer, each.name, each.corpus, samples[each.name])
            for each in largest_first
            for peer in peers
            if len(each.corpus) <= PEERS[peer].most
        ]
        rows = sorted((row for job in jobs for row in job.result()), key=lambda row: sets.index(row[0]))
    note = (
        f"{versions}, each on one thread. All that embed use `{BASELINE_MODEL}` in fp32, so Ratel's own default model "
        f"is not measured. On catalogs of over {_SMALL_CATALOG:,}, graph-tool-call and Ratel's embedding of whole "
        "bodies take too long, and are left out. Only a default is timed."
    )
    return [Table("Each peer and option", note, ["Set", "System", "Option", *RANKING_COLUMNS[2:-2]], rows)]


def _rows(peer: str, name: str, corpus: Corpus, queries: Sequence[Query]) -> list[Row]:
    rows, start = [], time.perf_counter()
    for option, search in PEERS[peer].options(corpus, queries):
        *figures, p50, _, _ = timed_scores(search, queries)
        rows.append([name, peer, option, *figures, p50 if option == DEFAULT else None])
    print(f"{name}: {peer}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return rows


def main() -> None:
    arguments = set_parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=PEERS, metavar="PEER")
    options = arguments.parse_args()
    datasets = load_all(options.data, options.sets)
    standard = is_standard(datasets, options.split, options.size) and not options.only
    publish("peers", measure(datasets, options.split, options.size, options.only or PEERS), store=standard)


def _with_history(query: Query) -> str:
    return "\n".join([*(message["content"] for message in query.history[-_HISTORY_MESSAGES:]), query.query])


def _embed(texts: list[str]) -> list[list[float]]:
    return load_model(BASELINE_MODEL).encode(texts, normalize_embeddings=True).tolist()


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()


@cache
def _unpadded_model() -> tempfile.TemporaryDirectory:
    """A copy of the model whose tokenizer doesn't pad, or Ratel would encode 128 tokens for every query."""
    from huggingface_hub import hf_hub_download

    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "1_Pooling").mkdir()
    for name in ("config.json", "model.safetensors", "tokenizer.json", "1_Pooling/config.json"):
        shutil.copyfile(hf_hub_download(BASELINE_MODEL, name), Path(folder.name, name))
    tokenizer = Path(folder.name, "tokenizer.json")
    tokenizer.write_text(json.dumps(json.loads(tokenizer.read_bytes()) | {"padding": None}))
    return folder


if __name__ == "__main__":
    main()
