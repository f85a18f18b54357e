"""Converters for the sets of single requests to tools."""

import csv
import io
import random
from collections import defaultdict
from functools import reduce
from operator import getitem

from benchmarks.download.rows import Converted, Row, object_schema, query, split, tool
from benchmarks.download.upstream import Repository, Upstream

_METATOOL = ("HowieHwong/MetaTool", "35e81bb7576826e980c80fed8f8c0a2b4a1e6fbb")
_SMALL_TALK = (
    "are_you_a_bot",
    "do_you_have_pets",
    "goodbye",
    "greeting",
    "how_old_are_you",
    "meaning_of_life",
    "thank_you",
    "what_are_your_hobbies",
    "what_is_your_name",
    "where_are_you_from",
    "who_do_you_work_for",
    "who_made_you",
)
_SCHEMA_KEYS = ("type", "description", "enum", "default", "required")


def toollinkos(upstream: Upstream) -> Converted:
    """A tool with its declared dependencies. The three queries for one main tool share a split."""
    repo = upstream("EliasLumer/Graph-RAG-Tool-Fusion-ToolLinkOS", "b630b98656e25c3b83a71ea0406572add38ae46d")
    corpus = []
    for item in repo.json("toollinkos/core_tools.json") + repo.json("toollinkos/regular_tools.json"):
        parameters = {p["name"]: {k: p[k] for k in p if k not in ("name", "required")} for p in item["parameters"]}
        schema = object_schema(parameters, [p["name"] for p in item["parameters"] if p.get("required")])
        needs = list(dict.fromkeys(edge["name"] for edge in item["depends_on"]))
        corpus.append(tool(item["name"], item["description"], schema, depends_on=needs))
    queries = []
    for number, item in enumerate(repo.json("toollinkos/instances.json")):
        main = item["main_golden_function_name"]
        queries.append(query(f"q{number}", item["user_query"], [main, *item["golden_function_names"]], primary=main))
    return Converted(corpus, split(queries, by="primary"))


def metatool_single(upstream: Upstream) -> Converted:
    """A seeded sample of 3,000 queries. The rest, less MetaTool's own awareness test, are `train`."""
    repo = upstream(*_METATOOL)
    labels = defaultdict(set)
    for row in csv.DictReader(io.StringIO(repo.text("dataset/data/all_clean_data.csv"))):
        labels[row["Query"].strip()].add(row["Tool"])
    numbered = enumerate(labels.items())
    rows = [
        query(f"q{number}", text, names, primary=min(names)) for number, (text, names) in numbered if len(names) == 1
    ]
    chosen = set(random.Random(13).sample(range(len(rows)), 3000))
    held_out = {item["query"].strip() for item in repo.json("dataset/tmp_dataset/Task1.json")}
    train = [row for number, row in enumerate(rows) if number not in chosen and row["query"] not in held_out]
    return Converted(_plugins(repo), split(rows[number] for number in sorted(chosen)), train)


def metatool_multi(upstream: Upstream) -> Converted:
    """Requests that need two tools."""
    repo = upstream(*_METATOOL)
    items = repo.json("dataset/data/multi_tool_query_golden.json")
    return Converted(_plugins(repo), split(query(f"q{n}", item["query"], item["tool"]) for n, item in enumerate(items)))


def chitchat(upstream: Upstream) -> Converted:
    """CLINC150's small talk, less the intents that a tool could serve, against MetaTool's catalog."""
    data = upstream("clinc/oos-eval", "828f8093932c8fe6ca7936c3d2e52903b1c523de").json("data/data_full.json")

    def part(name: str) -> list[Row]:
        rows = (query(f"{name}{n}", text, [], subset=intent) for n, (text, intent) in enumerate(data[name]))
        return [row for row in rows if row["subset"] in _SMALL_TALK]

    return Converted(_plugins(upstream(*_METATOOL)), split(part("test") + part("val")), part("train"))


def seal_tools(upstream: Upstream) -> Converted:
    """Both test files, against all the tools."""
    repo = upstream("fairyshine/Seal-Tools", "ce753ecd60ed08dd376984035de531ab8421f1c6")
    corpus = [
        tool(
            item["api_name"],
            item["api_description"],
            object_schema(item["parameters"]) | {"required": item["required"]},
            output_schema=object_schema(item["responses"]),
            category=item["field"],
        )
        for item in repo.lines("Seal-Tools_Dataset/tool.jsonl")
    ]
    queries = (
        query(item["id"], item["query"], [call["api"] for call in item["calling"]], subset=subset)
        for subset in ("test_in_domain", "test_out_domain")
        for item in repo.lines(f"Seal-Tools_Dataset/{subset}.jsonl")
    )
    return Converted(corpus, split(queries))


def restbench_tmdb(upstream: Upstream) -> Converted:
    """One tool for each operation of the OpenAPI spec. The labels are the chain of calls."""
    repo = upstream("Yifan-Song793/RestGPT", "d99012860cb45323975bf5780152d7aa44f390f5")
    spec = repo.json("specs/tmdb_oas.json")
    corpus = []
    for path, item in spec["paths"].items():
        operation = item["get"]
        parameters = [_target(p, spec) for p in item.get("parameters", []) + operation.get("parameters", [])]
        properties = {
            p["name"]: _schema(p["schema"], spec) | ({"description": p["description"]} if p.get("description") else {})
            for p in parameters
        }
        row = tool(
            operation["operationId"],
            f"{operation['summary']}. {operation.get('description', '')}".strip(),
            object_schema(properties, [p["name"] for p in parameters if p.get("required")]),
            output_schema=_schema(operation["responses"]["200"]["content"]["application/json"]["schema"], spec),
            server="tmdb",
        )
        corpus.append(row | {"id": f"GET {path}"})
    queries = []
    for number, item in enumerate(repo.json("datasets/tmdb.json")):
        calls = [
            call.strip().replace("person/{movie_id}", "person/{person_id}") for call in item["solution"]
        ]  # A typo.
        queries.append(query(f"q{number}", item["query"], calls))
    return Converted(corpus, split(queries))


def _plugins(repo: Repository) -> list[Row]:
    return [tool(name, text.strip(), object_schema({})) for name, text in repo.json("dataset/plugin_des.json").items()]


def _target(node: Row, spec: Row) -> Row:
    return reduce(getitem, node["$ref"].split("/")[1:], spec) if "$ref" in node else node


def _schema(node: Row, spec: Row) -> Row:
    """A schema of an OpenAPI spec, with its references inlined, and without its examples and titles."""
    node = _target(node, spec)
    schema = {key: node[key] for key in _SCHEMA_KEYS if key in node}
    if "properties" in node:
        schema["properties"] = {name: _schema(field, spec) for name, field in node["properties"].items()}
    if "items" in node:
        schema["items"] = _schema(node["items"], spec)
    if choices := node.get("anyOf") or node.get("oneOf"):
        schema["anyOf"] = [_schema(choice, spec) for choice in choices]
    return schema
