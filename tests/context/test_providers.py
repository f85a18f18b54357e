import asyncio
import copy
import json
from collections.abc import Iterator

import pytest
from anthropic.types import ToolParam, ToolUseBlock
from anthropic.types.beta import BetaMessageParam
from mcp.types import Tool
from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessage, ChatCompletionMessageParam
from openai.types.responses import (
    FunctionToolParam,
    ResponseFunctionToolCall,
    ResponseToolSearchCall,
    ToolSearchToolParam,
)
from openai.types.responses.response_input_param import AdditionalTools, FunctionCallOutput, Message
from openai.types.responses.response_tool_search_output_item_param_param import ResponseToolSearchOutputItemParamParam
from pydantic import TypeAdapter

from discovery.errors import InputError
from discovery.integrations.providers import AnthropicMessages, ChatCompletions, OpenAIResponses

ResponsesItem = Message | AdditionalTools | FunctionCallOutput | ResponseToolSearchOutputItemParamParam


def assert_valid(values, sdk_type):
    """Validation drops the keys that a type lacks, and puts off checking iterables until they are read."""

    def read(value):
        if isinstance(value, dict):
            return {key: read(item) for key, item in value.items()}
        return [read(item) for item in value] if isinstance(value, list | Iterator) else value

    adapter = TypeAdapter(list[sdk_type])
    assert values
    assert read(adapter.validate_python(values)) == values


@pytest.fixture
def engine(scored, tool, skill):
    return scored([tool("refund", server="pay"), tool("ping", input_schema=None), tool("late"), skill("guide")])


@pytest.mark.parametrize(
    ("provider", "sdk_type"),
    [("anthropic", ToolParam), ("openai", ChatCompletionFunctionToolParam), ("openai-responses", FunctionToolParam)],
)
def test_definitions_have_the_sdks_types(engine, provider, sdk_type):
    tools = engine.discover("refund=1 ping=0.1 guide=1").tools(provider)

    assert len(tools) == 2
    assert_valid(tools + engine.meta_tools(provider), sdk_type)


def test_mcp_definitions_have_the_sdks_type(engine):
    for definition in engine.discover("refund=1 ping=1").tools("mcp") + engine.meta_tools("mcp"):
        assert Tool.model_validate(definition).model_dump(by_alias=True, exclude_none=True) == definition


def use(id, tool, /, **arguments):
    return ToolUseBlock(type="tool_use", id=id, name=tool, input=arguments)


def test_anthropic_gets_references_alone_and_text_after_every_result(engine):
    helper = AnthropicMessages(engine)
    fixed = copy.deepcopy(helper.tools)
    reply = [use("1", "discover_capabilities", query="refund=1 guide=1"), use("2", "load_capability", name="nope")]

    messages = helper.answer(reply)

    found, failed, text = messages[0]["content"]
    assert found["content"] == [{"type": "tool_reference", "tool_name": "pay__refund"}]
    assert failed["is_error"]
    assert "The steps of guide" in text["text"]
    assert "refund_argument" not in text["text"]
    assert helper.tools[:2] == fixed
    assert [(tool["name"], tool["defer_loading"]) for tool in helper.tools[2:]] == [("pay__refund", True)]
    assert_valid(messages, BetaMessageParam)
    assert_valid(helper.tools, ToolParam)


def test_anthropic_names_a_tool_and_loading_it_makes_it_callable(engine):
    helper = AnthropicMessages(engine)

    (turn,) = helper.user("refund=1")
    (loaded,) = helper.answer([use("1", "load_capability", name="pay__refund")])

    assert "- pay__refund (tool)" in turn["content"][1]["text"]
    assert loaded["content"][0]["content"] == [{"type": "tool_reference", "tool_name": "pay__refund"}]


def test_anthropic_can_push_tools_and_never_edits_a_definition(engine, tool):
    helper = AnthropicMessages(engine, push=True)

    messages = helper.user("refund=1 guide=1")
    tools = copy.deepcopy(helper.tools)
    engine.add([tool("refund", "Now refunds in part.", server="pay")])
    resumed = AnthropicMessages(engine, helper.chat.to_json(), tools=helper.tools, push=True)
    (edited,) = asyncio.run(resumed.auser("refund=1"))

    addition = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "pay__refund"}}
    assert messages[1] == {"role": "system", "content": [addition]}
    assert_valid(messages, BetaMessageParam)
    assert "Now refunds in part." in edited["content"][1]["text"]
    assert (resumed.tools, resumed.system) == (tools, helper.system)


def test_calls_map_back_and_each_needs_an_output(engine):
    helper = AnthropicMessages(engine)
    reply = [use("1", "pay__refund", amount=3), use("2", "my_own_tool"), use("3", "guide")]

    (call,) = helper.calls(reply)
    results = helper.answer(reply, {"1": "done", "2": {"ok": True}})[0]["content"]

    assert (call.id, call.tool.id, call.arguments) == ("1", "tool:pay/refund", {"amount": 3})
    assert [result["content"][:22] for result in results] == ["done", '{"ok": true}', "Error: 'guide' is not "]
    assert helper.answer([{"type": "text", "text": "Bye."}]) == []
    with pytest.raises(InputError, match="No output was given for 1"):
        helper.answer(reply)


@pytest.mark.parametrize(
    ("helper", "reply"),
    [
        (AnthropicMessages, [{"type": "text", "text": "All of it?"}]),
        (OpenAIResponses, [{"type": "message", "content": [{"type": "output_text", "text": "All of it?"}]}]),
        (ChatCompletions, ChatCompletionMessage(role="assistant", content="All of it?")),
    ],
)
def test_a_helper_remembers_what_the_model_said(engine, helper, reply):
    helper = helper(engine)

    assert helper.answer(reply) == []
    assert helper.chat.to_dict()["history"] == [{"role": "assistant", "content": "All of it?"}]


def test_a_tool_in_use_is_defined_again_after_a_compaction(engine):
    helper = OpenAIResponses(engine)
    helper.user("ping=1")
    helper.answer([{"type": "function_call", "call_id": "1", "name": "ping", "arguments": "{}"}], {"1": "pong"})

    helper.chat.compacted()

    assert [tool["name"] for tool in helper.user("once more")[1]["tools"]] == ["ping"]


def test_responses_get_whole_definitions_and_the_same_tools_throughout(engine):
    helper = OpenAIResponses(engine)
    fixed = copy.deepcopy(helper.tools)
    search = {"type": "tool_search_call", "id": "i", "call_id": "1", "execution": "client", "status": "completed"}
    load = {"type": "function_call", "call_id": "2", "name": "load_capability", "arguments": '{"name": "late"}'}
    reply = [ResponseToolSearchCall(**search, arguments={"query": "ping=1 guide=1"}), ResponseFunctionToolCall(**load)]

    items = helper.user("refund=1") + asyncio.run(helper.aanswer(reply))

    assert [(item["type"], [tool["name"] for tool in item.get("tools", [])]) for item in items] == [
        ("message", []),
        ("additional_tools", ["pay__refund"]),
        ("tool_search_output", ["ping"]),
        ("function_call_output", []),
        ("message", []),
        ("additional_tools", ["late"]),
    ]
    assert "The steps of guide" in items[4]["content"][0]["text"]
    assert helper.tools == fixed
    assert_valid(items, ResponsesItem)
    assert_valid(helper.tools, ToolSearchToolParam | FunctionToolParam)


@pytest.mark.parametrize("arguments", [{"amount": 3}, '{"amount": 3}'])
def test_chat_completions_call_through_a_dispatcher(engine, arguments):
    helper = ChatCompletions(engine)
    sent = [json.dumps({"name": "pay__refund", "arguments": arguments}), "{not json"]
    calls = [
        {"id": str(n), "type": "function", "function": {"name": "call_capability", "arguments": text}}
        for n, text in enumerate(sent)
    ]
    reply = ChatCompletionMessage(role="assistant", tool_calls=calls)

    messages = helper.user("refund=1") + helper.answer(reply, {"0": "done"})

    assert [(call.tool.name, call.arguments) for call in helper.calls(reply)] == [("refund", {"amount": 3})]
    assert "refund_argument" in messages[0]["content"]
    assert messages[2]["content"].startswith("Error:")
    assert_valid(messages, ChatCompletionMessageParam)
    assert_valid(helper.tools, ChatCompletionFunctionToolParam)
