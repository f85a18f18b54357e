"""Converters for BFCL and API-Bank, whose requests come from conversations."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from benchmarks.download.rows import Converted, Row, json_types, object_schema, query, split, tool
from benchmarks.download.upstream import Repository, Upstream

_GORILLA = ("ShishirPatil/gorilla", "6ea57973c7a6097fd7c5915698c54c17c5b1b6c8")
_BFCL = "berkeley-function-call-leaderboard/bfcl_eval/data"
_BFCL_SERVERS = (
    "gorilla_file_system",
    "math_api",
    "message_api",
    "posting_api",
    "ticket_api",
    "trading_bot",
    "travel_booking",
    "vehicle_control",
)


def bfcl_live(upstream: Upstream) -> Converted:
    """The tools of all requests, pooled. Of the variants that share a name, the most used one is kept."""
    repo = upstream(*_GORILLA)
    uses: dict[str, list[Row]] = defaultdict(list)
    queries = []
    for subset in ("live_multiple", "live_parallel_multiple"):
        for item, calls in _bfcl_cases(repo, subset):
            for function in item["function"]:
                uses[function["name"]].append(function)
            *history, last = [message for message in item["question"][0] if message["role"] != "system"]
            row = query(item["id"], last["content"], [name for call in calls for name in call], subset=subset)
            row |= {"primary": row["relevant"][0]} if len(row["relevant"]) == 1 else {}
            queries.append(row | {"history": history} if history else row)
    return Converted([_bfcl_tool(_most_used(variants)) for variants in uses.values()], split(queries))


def bfcl_multiturn(upstream: Upstream) -> Converted:
    """One query for each user turn that makes a call. The source has no assistant text."""
    repo = upstream(*_GORILLA)
    corpus = [
        _bfcl_tool(function) | {"server": server}
        for server in _BFCL_SERVERS
        for function in repo.lines(f"{_BFCL}/multi_turn_func_doc/{server}.json")
    ]
    queries = []
    for item, answers in _bfcl_cases(repo, "multi_turn_base"):
        history: list[Row] = []
        called: list[str] = []
        for turn, (messages, calls) in enumerate(zip(item["question"], answers, strict=True)):
            text = messages[0]["content"]
            names = [call.partition("(")[0] for call in calls]
            if names:
                before = {"history": history, "previous_tools": list(dict.fromkeys(called))}
                queries.append(
                    query(f"{item['id']}_t{turn}", text, names, conversation=item["id"], turn=turn, **before)
                )
            history, called = [*history, {"role": "user", "content": text}], called + names
    return Converted(corpus, split(queries, by="conversation"))


def apibank(upstream: Upstream) -> Converted:
    """One query for each user turn that is followed by a call, other than to API-Bank's own tool search."""
    repo = upstream("AlibabaResearch/DAMO-ConvAI", "483554eae102996f5ec1f4feab4e78ef29c2a394")
    corpus = [row for path in repo.paths(r"api-bank/apis/\w+\.py") for row in _api_classes(repo.text(path))]
    queries = []
    for path in map(PurePosixPath, repo.paths(r"api-bank/lv1-lv2-samples/.*\.jsonl")):
        queries += _api_turns(f"{path.parent.name[: len('level-1')]}/{path.stem}", repo.lines(str(path)))
    known = {row["id"] for row in corpus}
    distinct: dict[str, Row] = {}
    for row in queries:
        if known.issuperset(row["relevant"]):
            distinct.setdefault(repr([row["history"], row["query"], row["relevant"]]), row)
    return Converted(corpus, split(distinct.values(), by="conversation"))


def _bfcl_cases(repo: Repository, subset: str) -> Iterator[tuple[Row, list]]:
    answers = {row["id"]: row["ground_truth"] for row in repo.lines(f"{_BFCL}/possible_answer/BFCL_v4_{subset}.json")}
    return ((item, answers[item["id"]]) for item in repo.lines(f"{_BFCL}/BFCL_v4_{subset}.json"))


def _most_used(variants: list[Row]) -> Row:
    wordings = [(variant["description"], list(variant["parameters"]["properties"])) for variant in variants]
    return variants[wordings.index(max(wordings, key=wordings.count))]


def _bfcl_tool(function: Row) -> Row:
    parameters, response = json_types(function["parameters"]), json_types(function.get("response"))
    return tool(function["name"], function["description"], parameters, output_schema=response)


def _api_classes(source: str) -> Iterator[Row]:
    """The tools that a Python file defines, read without running it."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.ClassDef) and node.name != "ToolSearcher":
            fields = {ast.unparse(line.targets[0]): line.value for line in node.body if isinstance(line, ast.Assign)}
            if "description" in fields:
                text, inputs, outputs = (
                    ast.literal_eval(fields[name]) for name in ("description", "input_parameters", "output_parameters")
                )
                yield tool(node.name, text, object_schema(inputs), output_schema=object_schema(outputs))


def _api_turns(conversation: str, messages: list[Row]) -> list[Row]:
    turns: list[Row] = []
    history: list[Row] = []
    called: dict[str, None] = {}
    for number, message in enumerate(messages):
        if message["role"] == "User":
            before = {"history": list(history), "conversation": conversation, "previous_tools": list(called)}
            turns.append(query(f"{conversation}_m{number}", message["text"], [], **before))
        if message["role"] != "API":
            history.append({"role": "user" if message["role"] == "User" else "assistant", "content": message["text"]})
        elif turns and (name := message["api_name"]) != "ToolSearcher":
            turns[-1]["relevant"] = list(dict.fromkeys([*turns[-1]["relevant"], name]))
            called[name] = None
    return [turn for turn in turns if turn["relevant"]]
