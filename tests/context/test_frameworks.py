import asyncio
import runpy
import sys

import pytest
from agents import Agent as OpenAIAgent
from agents import RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool as langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai import Agent, ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from discovery.integrations.frameworks.langchain import Retriever, SkillsMiddleware
from discovery.integrations.frameworks.openai_agents import function_tools
from discovery.integrations.frameworks.pydantic_ai import Skills, tool_search

pytestmark = pytest.mark.filterwarnings("ignore::langchain_core._api.LangChainBetaWarning")


def create_refund(charge: str) -> str:
    """Refund a card payment."""
    return f"Refunded {charge}."


def log_in(user: str) -> str:
    """Start a session."""
    return user


@pytest.mark.parametrize("name", ["pydantic_ai_agent", "langchain_agent", "openai_agent"])
def test_each_example_gets_the_skill_and_calls_its_tool(name, example, monkeypatch, capsys):
    folder = example.parent / "examples"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "argv", [name])

    runpy.run_path(str(folder / f"{name}.py"))

    printed = capsys.readouterr().out
    assert '<discovered-skill name="refund-duplicate-charge">' in printed
    assert "Refunded ch-2." in printed


def pydantic_agent(engine, *script):
    steps, seen = list(script), []

    def respond(messages, info):
        seen.append(messages)
        return ModelResponse([steps.pop(0) if steps else TextPart("Done.")])

    capabilities = [tool_search(engine), Skills(engine)]
    return Agent(FunctionModel(respond), tools=[create_refund, log_in], capabilities=capabilities), seen


def test_pydantic_ai_sends_a_skill_once_for_each_history_that_lacks_it(scored, skill):
    agent, seen = pydantic_agent(scored([skill("guide")]))

    saved = ModelMessagesTypeAdapter.validate_json(agent.run_sync("guide=1").all_messages_json())
    agent.run_sync("guide=1 again", message_history=saved)
    agent.run_sync("guide=1 for someone else")

    assert [str(messages).count("The steps of guide") for messages in seen] == [1, 1, 1]
    assert seen[1][0].parts == seen[0][0].parts


def test_pydantic_ai_loads_a_skill_with_its_tools(scored, skill):
    engine = scored([skill("guide", depends_on=["create_refund"]), create_refund])
    loads = [ToolCallPart("load_skill", {"name": name}) for name in ("giude", "guide")]
    agent, seen = pydantic_agent(engine, *loads, ToolCallPart("create_refund", {"charge": "ch-2"}))

    first = agent.run_sync("guide=0.1")
    agent.run_sync("guide=1", message_history=first.all_messages())

    assert "load_skill gives details" in str(seen[0])
    assert "Did you mean guide" in str(seen[1])
    assert "Refunded ch-2." in str(seen[3])
    assert str(seen[4]).count("The steps of guide") == 1


def test_pydantic_ai_reveals_a_skills_tools_that_only_the_agent_has(scored, skill):
    engine = scored([skill("guide", depends_on=["setup"]), skill("setup", depends_on=["create-refund"])])
    agent, seen = pydantic_agent(engine, ToolCallPart("create_refund", {"charge": "ch-2"}))

    agent.run_sync("guide=1")

    assert "Refunded ch-2." in str(seen[1])


def test_a_retriever_ranks_tools_that_the_engine_has_never_seen(make_engine):
    engine = make_engine([])
    tools = [langchain_tool(log_in), langchain_tool(create_refund)]

    assert Retriever(engine).retrieve("refund the payment", tools)[0].tool is tools[1]
    assert [hit.tool for hit in Retriever(engine).retrieve("refund the payment", tools[:1])] == tools[:1]
    assert Retriever(engine).retrieve("refund", []) == []
    assert not engine.capabilities


def test_a_retriever_follows_the_engines_prerequisites_and_view(make_engine, tool):
    others = [langchain_tool(f"payment_{n}", description="Prints a payment.")(lambda: "") for n in range(20)]
    tools = [*others, langchain_tool(log_in), langchain_tool(create_refund)]
    engine = make_engine([tool("create_refund", server="pay", depends_on=["log_in"]), log_in])

    def found(engine):
        return [hit.tool.name for hit in Retriever(engine).retrieve("refund a card payment", tools)]

    assert found(engine)[:2] == ["create_refund", "log_in"]
    assert "create_refund" not in found(engine.view(deny=["tool:pay/create_refund"]))


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def test_langchain_sends_a_skill_once_in_each_thread(scored, skill):
    loads = [{"id": name, "name": "load_skill", "args": {"name": name}} for name in ("other", "absent")]
    model = Scripted(messages=iter([AIMessage("", tool_calls=loads), "One.", "Two.", "Three."]))
    middleware = [SkillsMiddleware(scored([skill("guide"), skill("other")]))]
    agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())

    def ask(thread, text):
        return asyncio.run(agent.ainvoke({"messages": [text]}, {"configurable": {"thread_id": thread}}))["messages"]

    assert ask("a", "guide=1")[-2].status == "error"
    for messages in ask("a", "guide=1 other=1"), ask("b", "guide=1 other=1"):
        text = "".join(message.text for message in messages)
        assert text.count("The steps of guide") == text.count("The steps of other") == 1


def test_openai_agents_hear_of_their_mistakes_and_may_run_tools_asynchronously(make_engine, skill):
    async def run(tool, arguments):
        return create_refund(**arguments)

    calls = [
        ("load_capability", {"name": "guide"}),
        ("discover_capabilities", {}),
        ("call_capability", {"name": "guide", "arguments": {}}),
        ("call_capability", {"name": "create_refund", "arguments": {"wrong": 1}}),
        ("call_capability", {"name": "create_refund", "arguments": {"charge": "ch-2"}}),
    ]
    steps = [[function_call(*call, call_id=str(n)) for n, call in enumerate(calls)], [assistant_message("Done.")]]
    tools = function_tools(make_engine([skill("guide"), create_refund]), run)
    agent = OpenAIAgent("test", tools=tools, model=ScriptedModel(steps))

    result = asyncio.run(Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True)))

    outputs = [item["output"] for item in result.to_input_list() if "output" in item]
    expected = ["The steps of guide", "`query`", "is not a tool", "'charge' is a required", "Refunded ch-2."]
    assert all(words in output for words, output in zip(expected, outputs, strict=True))


def test_openai_agents_repeat_nothing_within_a_conversation(scored, skill):
    engine = scored([skill("guide")])
    searches = [[function_call("discover_capabilities", {"query": "guide=1"}, call_id=id)] for id in "12"]
    tools = function_tools(engine, chat=engine.conversation())
    agent = OpenAIAgent("test", tools=tools, model=ScriptedModel([*searches, [assistant_message("Done.")]]))

    result = asyncio.run(Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True)))

    assert str(result.to_input_list()).count("The steps of guide") == 1


def test_a_missing_framework_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "agents", None)
    monkeypatch.delitem(sys.modules, "discovery.integrations.frameworks.openai_agents")

    with pytest.raises(ImportError, match=r"capability-discovery\[openai-agents\]"):
        __import__("discovery.integrations.frameworks.openai_agents")
