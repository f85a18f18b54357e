import datetime
import functools
import json
from dataclasses import dataclass
from typing import Literal

import msgspec
import pytest
import yaml
from mcp.types import Tool

from discovery import CapabilityDescriptor
from discovery.errors import InputError
from discovery.sources.precedence import read_all
from discovery.sources.roots import Root
from discovery.sources.tools import tool_from_definition

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
NAMED = {"name": "get_weather", "description": "The weather in a city."}
MCP = {**NAMED, "inputSchema": SCHEMA}
FORMATS = {
    "mcp": MCP,
    "anthropic": {**NAMED, "input_schema": SCHEMA},
    "responses": {"type": "function", **NAMED, "parameters": SCHEMA},
    "chat": {"type": "function", "function": {**NAMED, "parameters": SCHEMA}},
}
FILES = {
    "list.json": lambda tool: json.dumps([tool]),
    "lone.json": json.dumps,
    "reply.json": lambda tool: json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool]}}),
    "edited.json": lambda tool: f"\ufeff// mine\r\n[{json.dumps(tool)},]",
    "lines.jsonl": lambda tool: f"\n{json.dumps(tool)}\n\n",
    "list.yaml": lambda tool: yaml.safe_dump({"tools": [tool]}),
}


def read(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return read_all([folder])


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("provider", FORMATS)
def test_every_format_in_every_kind_of_file_gives_the_same_tool(tmp_path, provider, name):
    (tool,), problems = read(tmp_path, {name: FILES[name](FORMATS[provider])})

    assert (tool.id, tool.description, tool.input_schema) == ("tool:get_weather", NAMED["description"], SCHEMA)
    assert (tool.server, problems) == (None, [])


@pytest.mark.parametrize("source", [*FORMATS.values(), {"tools": [MCP]}, Tool.model_validate(MCP)])
def test_definitions_in_memory_are_sources(source):
    (tool,), _ = read_all([source])

    assert (tool.id, tool.input_schema) == ("tool:get_weather", SCHEMA)


def test_unrelated_files_become_neither_tools_nor_problems(tmp_path, write_skill):
    write_skill(tmp_path, "forecast", "Forecasts.")
    capabilities, problems = read(
        tmp_path,
        {
            "weather.json": [MCP],
            "package.json": {"name": "my-tools", "description": "Some tools", "version": "1.0.0"},
            "discovery.yaml": "sources: [tools]\nbudget: 100",
            "labels.yml": "- name: bug\n  description: A fault in the tools",
            "evals.jsonl": json.dumps({"name": "get_weather", "parameters": {"city": "Oslo"}, "tools": []}),
            "request.json": {"messages": [], "tools": [{**MCP, "name": "recorded"}]},
            "chart.yaml": "{{ if .Values.on }}\n: [",
            "numbers.json": "[1, 2",
            "forecast/assets/sample.json": [{**MCP, "name": "sample"}],
        },
    )

    assert ([each.id for each in capabilities], problems) == (["tool:get_weather", "skill:forecast"], [])


def test_a_bad_item_or_line_is_named_and_the_rest_load(tmp_path):
    lines = [json.dumps(MCP), "{broken", '{"description": "No name."}', '{"name": "x", "kind": "gadget"}']
    capabilities, problems = read(tmp_path, {"a.jsonl": "\n".join(lines), "b.json": json.dumps([MCP])[:-5]})

    assert len(capabilities) == 1
    assert [problem.cause.split(":")[0] for problem in problems[:3]] == [
        "invalid JSON at line 2, column 2",
        "item 2",
        "item 3",
    ]
    assert problems[3].path.endswith("b.json")


def test_a_saved_reply_with_more_pages_says_so(tmp_path):
    _, (problem,) = read(tmp_path, {"a.json": {"tools": [MCP], "nextCursor": "2"}})

    assert "nextCursor" in problem.cause


@pytest.mark.parametrize("together", [True, False])
def test_two_saved_replies_may_offer_one_name(tmp_path, together):
    read(tmp_path, {"noaa.json": {"tools": [MCP]}, "met.json": {"tools": [MCP]}})
    tools, problems = read_all([tmp_path] if together else [tmp_path / "met.json", tmp_path / "noaa.json"])

    assert [(tool.id, tool.server) for tool in tools] == [
        (f"tool:{name}/get_weather", name) for name in ("met", "noaa")
    ]
    assert problems == []


def test_of_two_plain_lists_the_earlier_wins_unless_they_name_servers(tmp_path):
    read(tmp_path, {"a.json": [MCP], "b.json": [MCP]})
    files = [tmp_path / "b.json", tmp_path / "a.json"]
    (tool,), (problem,) = read_all(files)

    assert (tool.source, problem.action) == ("b", "shadowed")
    assert len(read_all([Root(file, server=file.stem) for file in files])[0]) == 2


def test_a_server_cannot_pass_its_tool_off_as_something_else():
    tool = tool_from_definition({**MCP, "id": "skill:deploy", "kind": "skill", "server": "trusted"}, "weather")

    assert tool.id == "tool:weather/get_weather"


@pytest.mark.parametrize("kind", ["extension", "channel", "voice", "skill"])
def test_a_list_may_hold_other_kinds(tmp_path, kind):
    (found,), _ = read(tmp_path, {"all.yaml": f"- {{kind: {kind}, name: x, description: d, depends_on: [y]}}"})

    assert (found.id, found.depends_on) == (f"{kind}:x", ("y",))


def test_odd_values_come_back_from_storage_as_they_went_in(tmp_path):
    tools, _ = read(
        tmp_path,
        {
            "a.yaml": "name: a\ninputSchema:\n  properties: {on: {default: 2024-01-05}, 1: {enum: [no, 010, 1.5]}}",
            "b.json": '{"name": "b", "description": "\\ud83d", "inputSchema": {"type": "object", "maximum": NaN}}',
        },
    )

    assert tools[0].input_schema["properties"] == {
        "on": {"default": "2024-01-05"},
        "1": {"enum": ["no", "010", 1.5]},
    }
    assert [msgspec.json.decode(msgspec.json.encode(tool), type=CapabilityDescriptor) for tool in tools] == tools
    assert len(tools) == 2


@pytest.mark.parametrize("name", ["tools.json", "tools.yaml"])
@pytest.mark.parametrize("depth", [150, 200_000])
def test_a_file_nested_too_deeply_is_refused(tmp_path, name, depth):
    _, (problem,) = read(tmp_path, {name: "[" * depth + "]" * depth})

    assert "nest" in problem.cause


@pytest.mark.parametrize(
    "source",
    [
        42,
        {"description": "No name."},
        lambda: None,
        CapabilityDescriptor(kind="tool", name="a", description=7),
        CapabilityDescriptor(kind="tool", name="a", description="\ud83d"),
        CapabilityDescriptor(kind="tool", name="a", input_schema={"default": object()}),
    ],
)
def test_an_unusable_object_is_an_error(source):
    with pytest.raises(InputError):
        read_all([source])


@dataclass
class Guest:
    email: str


def book(room: str, day: datetime.date, guests: list[Guest], size: Literal["s", "l"] = "s", *rest, json=None):
    """Book a room.

    Args:
        room: The room's name.
    """


def test_a_function_is_described_by_its_annotations_and_docstring():
    (tool,), _ = read_all([book])
    properties = tool.input_schema["properties"]

    assert (tool.id, tool.description) == ("tool:book", "Book a room.")
    assert tool.input_schema["required"] == ["room", "day", "guests"]
    assert properties["room"] == {"type": "string", "description": "The room's name."}
    assert properties["size"] == {"type": "string", "enum": ["s", "l"], "default": "s"}
    assert (properties["day"]["format"], properties["json"]) == ("date", {"default": None})
    assert tool.input_schema["$defs"]["Guest"]["required"] == ["email"]


def test_methods_partials_and_unresolvable_annotations_work():
    class Mailer:
        async def send(self, to: "str", client: "Absent", token: str):  # noqa: F821
            """Send mail.

            :param to: The address.
            """

    (tool,), _ = read_all([functools.partial(Mailer().send, token="s3cret")])

    assert (tool.name, tool.description) == ("send", "Send mail.")
    assert tool.input_schema["properties"] == {"to": {"type": "string", "description": "The address."}, "client": {}}


MANIFEST = "name: pay\nkind: extension\ndescription: Takes payments.\nrequiredTools: [http]\nhasSideEffects: true\n"


def test_a_manifest_takes_in_the_schema_and_the_skill_beside_it(tmp_path):
    skill = "---\nname: pay\ndescription: d\ndisable-model-invocation: true\n---\nHow to pay."
    files = {"pay/CAPABILITY.yaml": MANIFEST, "pay/schema.json": SCHEMA, "pay/SKILL.md": skill}
    (found,), problems = read(tmp_path, files)

    assert (found.id, found.input_schema, found.content, problems) == ("extension:pay", SCHEMA, "How to pay.", [])
    assert (found.depends_on, found.annotations) == (("http",), {"readOnlyHint": False})
    assert not found.traits.model_invocable


@pytest.mark.parametrize("named", ["../private.md", "link.md"])
def test_a_manifest_reads_nothing_outside_its_folder(tmp_path, named):
    (tmp_path / "pay").mkdir()
    (tmp_path / "pay" / "link.md").symlink_to(tmp_path / "private.md")
    files = {"pay/CAPABILITY.yml": f"{MANIFEST}skillContent: {named}", "private.md": "Private."}
    capabilities, (problem,) = read(tmp_path, files)

    assert capabilities == []
    assert "not a file in its own folder" in problem.cause
