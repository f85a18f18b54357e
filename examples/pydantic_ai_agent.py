"""A Pydantic AI agent. Pass a model's name to use it; with none, a scripted model plays its part offline."""

import sys

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from shop import REQUEST, SKILLS, TOOLS

from discovery import Engine
from discovery.integrations.frameworks.pydantic_ai import Skills, tool_search

script = [
    ToolCallPart("search_tools", {"queries": ["list a customer's payments"]}),
    ToolCallPart("list_charges", {"customer_id": "c-17"}),
    ToolCallPart("create_refund", {"charge_id": "ch-2"}),  # The skill brought this tool, so it needs no search.
    TextPart("The second charge is refunded."),
]
model = sys.argv[1] if len(sys.argv) > 1 else FunctionModel(lambda messages, info: ModelResponse([script.pop(0)]))

engine = Engine.from_sources([SKILLS, *TOOLS])
agent = Agent(model, tools=TOOLS, capabilities=[tool_search(engine), Skills(engine)])

for message in agent.run_sync(REQUEST).all_messages():
    for part in message.parts:
        content = getattr(part, "content", None) or getattr(part, "args", None) or getattr(part, "tools_added", "")
        print(
            f"[{part.part_kind}]",
            content[0].content if part.part_kind == "user-prompt" and content != REQUEST else content,
        )
